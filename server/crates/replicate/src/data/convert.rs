//! Puts a value into a column of another type: exactly, or not at all.

use super::{Batch, Decimal, Interval, Type, Value, calendar};

impl Batch {
    /// Adds `value` as a cell of type `kind`, or says why that would change it.
    pub fn push_converted(&mut self, value: Value<'_>, kind: Type) -> Result<(), String> {
        self.convert(value, kind).ok_or_else(|| format!("The value {} does not fit the type {kind}.", value.quoted()))
    }

    fn convert(&mut self, value: Value<'_>, kind: Type) -> Option<()> {
        let direct = match (value, kind) {
            (Value::Null, _) => value,
            (Value::Bool(flag), Type::Int16 | Type::Int32 | Type::Int64) => Value::Int(flag.into()),
            (Value::Float32(number), Type::Float64) => Value::Float64(number.into()),
            (Value::Float64(number), Type::Float32) if number.is_nan() || f64::from(number as f32) == number => {
                Value::Float32(number as f32)
            }
            // Where a database has no instants, they are kept as wall times in UTC.
            (Value::Timestamp(micros) | Value::TimestampTz(micros), Type::Timestamp(_)) => Value::Timestamp(micros),
            (Value::Timestamp(micros), Type::TimestampTz(_)) => Value::TimestampTz(micros),
            (Value::Time(micros), Type::Interval) => Value::Interval(Interval { micros, ..Interval::default() }),
            (Value::Text(bytes), Type::Bytes(_)) if !bytes.starts_with(b"\\x") => Value::Bytes(bytes),
            (Value::Bytes(bytes), Type::Uuid) => Value::Uuid(bytes.try_into().ok()?),
            (Value::Uuid(ref bytes), Type::Bytes(_)) => return self.push_checked(Value::Bytes(bytes), kind),
            _ if is_of(value, kind) => value,
            _ => return self.convert_by_text(value, kind),
        };
        self.push_checked(direct, kind)
    }

    fn convert_by_text(&mut self, value: Value<'_>, kind: Type) -> Option<()> {
        let mut text = Vec::new();
        let is_integer = matches!(kind, Type::Int16 | Type::Int32 | Type::Int64 | Type::Bool);
        match value {
            Value::Decimal(_) | Value::Float32(_) | Value::Float64(_) if is_integer => text = number_text(value)?,
            _ => value.write_text(&mut text),
        }
        let parsed = Self::parsed(&text, kind)?;
        let result = parsed.first_value(kind)?;
        // Parsing a float rounds; it is exact only if the float spells the same number.
        if matches!(kind, Type::Float32 | Type::Float64) && number_text(result)? != number_text(value)? {
            return None;
        }
        self.push_checked(result, kind)
    }

    fn push_checked(&mut self, value: Value<'_>, kind: Type) -> Option<()> {
        let has_digits = |micros: i64, digits: u8| micros % 10_i64.pow(6_u32.saturating_sub(digits.into())) == 0;
        let fits = match (value, kind) {
            (Value::Int(number), Type::Int16) => i16::try_from(number).is_ok(),
            (Value::Int(number), Type::Int32) => i32::try_from(number).is_ok(),
            (Value::Decimal(number), Type::Decimal(Some((precision, scale)))) => {
                let (before, after) = number.digits();
                before <= precision.saturating_sub(scale).into() && after <= scale.into()
            }
            (Value::Text(text), Type::Text(Some(most))) => {
                text.len() <= most as usize || String::from_utf8_lossy(text).chars().count() <= most as usize
            }
            (Value::Bytes(bytes), Type::Bytes(Some(most))) => bytes.len() <= most as usize,
            (Value::Time(micros), Type::Time(digits)) => has_digits(micros, digits),
            (Value::Timestamp(micros), Type::Timestamp(digits))
            | (Value::TimestampTz(micros), Type::TimestampTz(digits)) => has_digits(calendar::split(micros).1, digits),
            _ => true,
        };
        fits.then(|| self.push(value, kind))
    }
}

/// Whether the value has the type's form, limits aside.
fn is_of(value: Value<'_>, kind: Type) -> bool {
    matches!(
        (value, kind),
        (Value::Int(_), Type::Int16 | Type::Int32 | Type::Int64)
            | (Value::Decimal(_), Type::Decimal(_))
            | (Value::Text(_), Type::Text(_) | Type::Json)
            | (Value::Bytes(_), Type::Bytes(_))
            | (Value::Bool(_), Type::Bool)
            | (Value::Float32(_), Type::Float32)
            | (Value::Float64(_), Type::Float64)
            | (Value::Date(_), Type::Date)
            | (Value::Time(_), Type::Time(_))
            | (Value::TimestampTz(_), Type::TimestampTz(_))
            | (Value::Interval(_), Type::Interval)
            | (Value::Uuid(_), Type::Uuid)
    )
}

/// The number that a value spells, in plain digits with no needless zeros.
fn number_text(value: Value<'_>) -> Option<Vec<u8>> {
    let (mut text, mut encoded) = (Vec::new(), Vec::new());
    value.write_text(&mut text);
    Decimal::encode_text(&text, &mut encoded)?;
    text.clear();
    Decimal(&encoded).write_with_scale(Decimal(&encoded).digits().1, &mut text);
    Some(text)
}
