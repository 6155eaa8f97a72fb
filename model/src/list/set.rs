//! Some of an enum's values, as bits in a cell and as a list in JSON.

use std::marker::PhantomData;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use strum::VariantArray;

use super::{Cell, Field};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Set<T>(u32, PhantomData<T>);

impl<T: VariantArray + Copy + PartialEq> Set<T> {
    pub fn is_empty(&self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, value: T) -> bool {
        self.0 & Self::bit(value) != 0
    }

    pub fn iter(self) -> impl Iterator<Item = T> {
        T::VARIANTS.iter().copied().filter(move |&value| self.contains(value))
    }

    fn bit(value: T) -> u32 {
        T::VARIANTS.iter().position(|&variant| variant == value).map_or(0, |position| 1 << position)
    }
}

impl<T> Default for Set<T> {
    fn default() -> Self {
        Self(0, PhantomData)
    }
}

impl<T: VariantArray + Copy + PartialEq> FromIterator<T> for Set<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self(values.into_iter().fold(0, |bits, value| bits | Self::bit(value)), PhantomData)
    }
}

impl<T> Field for Set<T> {
    fn to_cell(&self) -> Cell<'_> {
        if self.0 == 0 { Cell::Empty } else { Cell::Number(self.0.into()) }
    }

    fn from_cell(cell: Cell<'_>) -> Self {
        Self(Option::from_cell(cell).unwrap_or(0), PhantomData)
    }
}

impl<T: VariantArray + Copy + PartialEq + Serialize> Serialize for Set<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de, T: VariantArray + Copy + PartialEq + Deserialize<'de>> Deserialize<'de> for Set<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from_iter)
    }
}
