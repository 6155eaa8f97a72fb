//! Puts lists, maps and structs together from their leaves, as JSON.
//!
//! The library's own row reader drops digits of some times, and panics on some types.

use std::ops::Range;

use parquet::{
    basic::{ConvertedType, Repetition},
    schema::types::Type as Field,
};

use super::leaf::Leaf;
use crate::{
    connectors::files::formats::jsonl::{write_string, write_value},
    data::{Batch, Value},
};

pub struct Node {
    leaves: Range<usize>,
    shape: Shape,
}

enum Shape {
    Leaf,
    Struct(Vec<(String, Node)>),
    /// A map's key and value.
    Pair(Box<[Node; 2]>),
    /// It is there from this level of definition on.
    Optional(i16, Box<Node>),
    Repeated(Depth, Box<Node>),
}

#[derive(Clone, Copy, Default)]
struct Depth {
    defined: i16,
    repeated: i16,
}

/// What a repeated group stands for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Itself,
    /// Its only field is the list's element.
    Wrapper,
    Pair,
}

struct Cursor<'a> {
    leaf: &'a Leaf,
    values: Vec<Value<'a>>,
    at: usize,
}

impl Node {
    pub fn of(field: &Field) -> Self {
        Self::build(field, Role::Itself, Depth::default(), &mut 0)
    }

    /// A row of one cell for each of the rows whose leaves were just read.
    pub fn assemble(&self, leaves: &[Leaf], cells: &[Batch], rows: usize) -> Batch {
        let mut cursors = Vec::new();
        for (leaf, cells) in leaves.iter().zip(cells) {
            let values = cells.rows().map(|row| Value::decode(row.cells().next().flatten(), leaf.kind));
            cursors.push(Cursor { leaf, values: values.collect(), at: 0 });
        }
        let (mut assembled, mut json) = (Batch::default(), Vec::new());
        for _ in 0..rows {
            json.clear();
            self.write(&mut cursors, &mut json);
            assembled.begin_row(1);
            assembled.push_cell(Some(&json[..]).filter(|json| json != b"null"));
        }
        assembled
    }

    fn build(field: &Field, role: Role, mut depth: Depth, next_leaf: &mut usize) -> Self {
        let (repetition, first) = (field.get_basic_info().repetition(), *next_leaf);
        depth.defined += i16::from(repetition != Repetition::REQUIRED);
        depth.repeated += i16::from(repetition == Repetition::REPEATED);
        let fields = if field.is_group() { field.get_fields() } else { &[] };
        let mut child = |field: &Field, role| Self::build(field, role, depth, next_leaf);
        let shape = match (role, fields) {
            (Role::Pair, [key, value]) => Shape::Pair([child(key, Role::Itself), child(value, Role::Itself)].into()),
            (Role::Wrapper, [element]) => child(element, Role::Itself).shape,
            (_, [inner]) if let Some(role) = role_within(field, inner) => child(inner, role).shape,
            _ if field.is_group() => {
                Shape::Struct(fields.iter().map(|field| (field.name().into(), child(field, Role::Itself))).collect())
            }
            _ => {
                *next_leaf += 1;
                Shape::Leaf
            }
        };
        let (leaves, inner) = (first..*next_leaf, Self { leaves: first..*next_leaf, shape });
        match repetition {
            Repetition::OPTIONAL if !leaves.is_empty() => {
                Self { leaves, shape: Shape::Optional(depth.defined, inner.into()) }
            }
            Repetition::REPEATED if !leaves.is_empty() => Self { leaves, shape: Shape::Repeated(depth, inner.into()) },
            _ => inner,
        }
    }

    fn write(&self, cursors: &mut [Cursor<'_>], out: &mut Vec<u8>) {
        let first = self.leaves.start;
        let is_absent =
            |cursor: &Cursor<'_>, level| cursor.leaf.levels.defined.get(cursor.at).is_none_or(|&its| its < level);
        let skip =
            |cursors: &mut [Cursor<'_>]| cursors[self.leaves.clone()].iter_mut().for_each(|cursor| cursor.at += 1);
        match &self.shape {
            Shape::Leaf => {
                let Cursor { leaf, values, at } = &cursors[first];
                write_value(values.get(*at).copied().unwrap_or(Value::Null), leaf.kind, out);
                skip(cursors);
            }
            Shape::Struct(fields) => {
                out.push(b'{');
                for (position, (name, field)) in fields.iter().enumerate() {
                    out.extend((position > 0).then_some(b','));
                    write_string(name, out);
                    out.push(b':');
                    field.write(cursors, out);
                }
                out.push(b'}');
            }
            Shape::Pair(pair) => {
                let start = out.len();
                pair[0].write(cursors, out);
                if out[start] != b'"' {
                    write_string(&String::from_utf8_lossy(&out.split_off(start)), out);
                }
                out.push(b':');
                pair[1].write(cursors, out);
            }
            Shape::Optional(level, _) if is_absent(&cursors[first], *level) => {
                out.extend(b"null");
                skip(cursors);
            }
            Shape::Optional(_, inner) => inner.write(cursors, out),
            Shape::Repeated(depth, element) => {
                let [open, close] = if matches!(element.shape, Shape::Pair(_)) { *b"{}" } else { *b"[]" };
                out.push(open);
                if is_absent(&cursors[first], depth.defined) {
                    skip(cursors);
                } else {
                    element.write(cursors, out);
                    while cursors[first].leaf.levels.repeated.get(cursors[first].at) == Some(&depth.repeated) {
                        out.push(b',');
                        element.write(cursors, out);
                    }
                }
                out.push(close);
            }
        }
    }
}

/// None unless `outer` is a list or a map. The format's rules for older writers name the groups that are no wrappers.
fn role_within(outer: &Field, inner: &Field) -> Option<Role> {
    let is_repeated = |field: &Field| field.get_basic_info().repetition() == Repetition::REPEATED;
    let is_element = inner.name() == "array"
        || inner.name() == format!("{}_tuple", outer.name())
        || (inner.is_group() && inner.get_fields().iter().any(|field| is_repeated(field)));
    match outer.get_basic_info().converted_type() {
        _ if !is_repeated(inner) => None,
        ConvertedType::LIST => Some(if is_element { Role::Itself } else { Role::Wrapper }),
        ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE => Some(Role::Pair),
        _ => None,
    }
}
