//! A tuple is a row as binary COPY has it: the number of its fields, then each one's length and bytes. Rows have this
//! form on their way to and from the server, whatever statement carries them.

use sqlx::{
    Arguments, Encode, Postgres, Type,
    encode::IsNull,
    error::BoxDynError,
    postgres::{PgArgumentBuffer, PgArguments, PgTypeInfo, types::Oid},
};

use super::PgType;

/// What comes before the tuples of a COPY: a signature, no flags and no extension.
pub(crate) const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub(crate) const COPY_TRAILER: &[u8] = &(-1i16).to_be_bytes();

/// Starts a tuple of so many fields.
#[inline]
pub(crate) fn begin(fields: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(&(fields as u16).to_be_bytes());
}

/// Corrects the number of fields that a tuple was begun with.
pub(crate) fn recount(fields: usize, tuple: &mut [u8]) {
    tuple[..2].copy_from_slice(&(fields as u16).to_be_bytes());
}

/// Appends a field that is already in its binary form.
pub(crate) fn put_field(field: Option<&[u8]>, out: &mut Vec<u8>) {
    out.extend_from_slice(&field.map_or(-1, |bytes| bytes.len() as i32).to_be_bytes());
    out.extend_from_slice(field.unwrap_or_default());
}

/// The fields of a tuple. `None` is null.
#[inline]
pub(crate) fn fields(tuple: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
    let mut rest = tuple.get(2..).unwrap_or_default();
    std::iter::from_fn(move || take_field(&mut rest))
}

#[inline]
pub(super) fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let first;
    (first, *bytes) = bytes.split_first_chunk()?;
    Some(*first)
}

#[inline]
pub(super) fn take_field<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match usize::try_from(i32::from_be_bytes(take(bytes)?)) {
        Ok(length) => bytes.split_off(..length).map(Some),
        Err(_) => Some(None),
    }
}

/// Adds each field of a tuple as an argument.
pub(crate) fn bind<'a>(arguments: &mut PgArguments, types: impl IntoIterator<Item = &'a PgType>, tuple: &[u8]) {
    for (kind, bytes) in types.into_iter().zip(fields(tuple)) {
        add(arguments, kind.sent_as().0, bytes);
    }
}

/// One argument for each of the types, with that field of every tuple in an array.
pub(crate) fn bind_columns<'a>(types: &[PgType], tuples: impl ExactSizeIterator<Item = &'a [u8]>) -> PgArguments {
    let mut arguments = PgArguments::default();
    add_columns(&mut arguments, types, tuples);
    arguments
}

/// As [`bind_columns`], after other arguments.
pub(crate) fn add_columns<'a>(
    arguments: &mut PgArguments,
    types: &[PgType],
    tuples: impl ExactSizeIterator<Item = &'a [u8]>,
) {
    add_some_columns(arguments, &types.iter().map(Some).collect::<Vec<_>>(), tuples);
}

/// As [`add_columns`], without the fields that have no type here.
pub(crate) fn add_some_columns<'a>(
    arguments: &mut PgArguments,
    types: &[Option<&PgType>],
    tuples: impl ExactSizeIterator<Item = &'a [u8]>,
) {
    // The dimensions, the flag for nulls, the elements' type, their number and the first subscript.
    let header = |kind: &PgType| [1, 1, kind.sent_as().0, tuples.len() as u32, 1].map(u32::to_be_bytes).concat();
    let mut columns: Vec<_> = types.iter().map(|kind| kind.map(header)).collect();
    for tuple in tuples {
        for (column, field) in columns.iter_mut().zip(fields(tuple)) {
            column.iter_mut().for_each(|column| put_field(field, column));
        }
    }
    for (kind, column) in types.iter().flatten().zip(columns.iter().flatten()) {
        add(arguments, kind.sent_as().1, Some(column));
    }
}

fn add(arguments: &mut PgArguments, oid: u32, bytes: Option<&[u8]>) {
    arguments.add(Binary { oid, bytes }).expect("rows are sent in parts far below 2 GiB");
}

/// An argument whose type is known only when the job runs.
struct Binary<'a> {
    oid: u32,
    bytes: Option<&'a [u8]>,
}

impl Type<Postgres> for Binary<'_> {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(0))
    }
}

impl Encode<'_, Postgres> for Binary<'_> {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        buffer.extend_from_slice(self.bytes.unwrap_or_default());
        Ok(if self.bytes.is_some() { IsNull::No } else { IsNull::Yes })
    }

    fn produces(&self) -> Option<PgTypeInfo> {
        Some(PgTypeInfo::with_oid(Oid(self.oid)))
    }
}
