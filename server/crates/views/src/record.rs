//! A row packed into bytes: the sequence number of its last change, then each column at a fixed offset.

use jobdeck_model::list::Kind;
use uuid::Uuid;

const SEQ_BYTES: usize = 8;

#[derive(Clone, Copy)]
pub struct Record<'a>(pub &'a [u8]);

/// Where a column lies in a record. The least number of its width stands for an empty cell.
#[derive(Clone, Copy)]
pub struct Place {
    offset: usize,
    width: usize,
}

/// Each column's place, and the size of a record.
pub fn layout(kinds: impl Iterator<Item = Kind>) -> (Vec<Place>, usize) {
    let mut size = SEQ_BYTES;
    let place = |kind| {
        let width = match kind {
            Kind::Status | Kind::Priority => 1,
            Kind::Text | Kind::Integer => 4,
            Kind::Id | Kind::Count | Kind::Bytes | Kind::Duration | Kind::Time => 8,
            Kind::Uuid => 16,
        };
        size += width;
        Place { offset: size - width, width }
    };
    (kinds.map(place).collect(), size)
}

impl Record<'_> {
    pub fn seq(self) -> u64 {
        u64::from_le_bytes(self.bytes(0))
    }

    /// The id is every list's first column.
    pub fn id(self) -> u64 {
        u64::from_le_bytes(self.bytes(SEQ_BYTES))
    }

    /// For text, its number in the dictionary; for a UUID, a number that sorts as it does.
    #[inline]
    pub fn number(self, Place { offset, width }: Place) -> Option<i64> {
        let (number, empty) = match width {
            1 => (i8::from_le_bytes(self.bytes(offset)).into(), i8::MIN.into()),
            4 => (i32::from_le_bytes(self.bytes(offset)).into(), i32::MIN.into()),
            8 => (i64::from_le_bytes(self.bytes(offset)), i64::MIN),
            _ => ((u64::from_be_bytes(self.bytes(offset)) >> 1) as i64, i64::MIN),
        };
        (number != empty).then_some(number)
    }

    pub fn uuid(self, place: Place) -> Uuid {
        Uuid::from_bytes(self.bytes(place.offset))
    }

    #[inline]
    fn bytes<const N: usize>(self, offset: usize) -> [u8; N] {
        *self.0[offset..].first_chunk().expect("places lie within the record")
    }
}

pub fn write_seq(record: &mut [u8], seq: u64) {
    record[..SEQ_BYTES].copy_from_slice(&seq.to_le_bytes());
}

pub fn write_number(record: &mut [u8], Place { offset, width }: Place, number: Option<i64>) {
    let number = number.unwrap_or(i64::MIN >> (64 - 8 * width));
    record[offset..offset + width].copy_from_slice(&number.to_le_bytes()[..width]);
}

pub fn write_uuid(record: &mut [u8], Place { offset, width }: Place, uuid: Uuid) {
    record[offset..offset + width].copy_from_slice(uuid.as_bytes());
}
