//! Passes over a footer field that a writer added before Parquet gave its number to another.

use polars_parquet_format::thrift::Result;
use polars_parquet_format::thrift::protocol::{
    TFieldIdentifier, TInputProtocol, TListIdentifier, TMapIdentifier, TMessageIdentifier, TSetIdentifier,
    TStructIdentifier, TType,
};

/// A column chunk's `bloom_filter_length`, an integer. Dremio wrote a list of its own there.
const TAKEN_FIELD: i16 = 15;

/// A Thrift reader that hides that list.
pub(super) struct WithoutOldFields<P>(pub(super) P);

macro_rules! unchanged {
    ($($method:ident -> $output:ty),+ $(,)?) => {$(
        fn $method(&mut self) -> Result<$output> {
            self.0.$method()
        }
    )+};
}

impl<P: TInputProtocol> TInputProtocol for WithoutOldFields<P> {
    fn read_field_begin(&mut self) -> Result<TFieldIdentifier> {
        loop {
            let field = self.0.read_field_begin()?;
            if (field.id, field.field_type) != (Some(TAKEN_FIELD), TType::List) {
                return Ok(field);
            }
            self.0.skip(TType::List)?;
        }
    }

    unchanged!(
        read_message_begin -> TMessageIdentifier, read_message_end -> (),
        read_struct_begin -> Option<TStructIdentifier>, read_struct_end -> (), read_field_end -> (),
        read_list_begin -> TListIdentifier, read_list_end -> (),
        read_set_begin -> TSetIdentifier, read_set_end -> (),
        read_map_begin -> TMapIdentifier, read_map_end -> (),
        read_bool -> bool, read_byte -> u8, read_bytes -> Vec<u8>, read_string -> String, read_double -> f64,
        read_i8 -> i8, read_i16 -> i16, read_i32 -> i32, read_i64 -> i64,
    );
}

#[cfg(test)]
mod tests {
    use super::*;
    use polars_parquet_format::thrift::protocol::TCompactInputProtocol;

    #[test]
    fn only_a_list_is_hidden() {
        let first_field = |bytes: &[u8]| {
            let mut reader = WithoutOldFields(TCompactInputProtocol::new(bytes, 1000));
            reader.read_struct_begin().unwrap();
            reader.read_field_begin().unwrap().id
        };
        // Field 15 as an i32; then as a list of one empty struct, with field 16 after it.
        assert_eq!([first_field(&[0xf5, 2, 0]), first_field(&[0xf9, 0x1c, 0, 0x15, 2, 0])], [Some(15), Some(16)]);
    }
}
