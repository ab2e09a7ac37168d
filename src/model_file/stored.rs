//! The mapping between Rust values and named sections.

use std::borrow::Cow;
use std::fmt::Display;

use bytemuck::Pod;

use super::reader::Reader;
use super::section::{ElementType, Shape};
use super::validation::ensure;
use super::writer::Writer;
use crate::Result;
use crate::memory::Grow;

/// The maximum length of a stored `Vec`.
const MAX_LIST_LEN: usize = 64;

/// A value that is stored as one section, or as a group of sections with a common prefix.
pub(crate) trait Stored<'a>: Sized {
    /// Reads the value at the reader's current path.
    fn read(reader: &mut Reader<'a>) -> Result<Self>;

    /// Writes the value at the writer's current path.
    fn write(&self, writer: &mut Writer) -> Result<()>;
}

impl<'a> Reader<'a> {
    /// Reads the value called `name`.
    pub fn get<T: Stored<'a>>(&mut self, name: impl Display) -> Result<T> {
        self.with_name(&name, T::read)
    }
}

impl Writer {
    /// Writes `value` under `name`. A reader that does not know it refuses the file.
    pub fn put<'a>(&mut self, name: impl Display, value: &impl Stored<'a>) -> Result<()> {
        self.with_name(&name, |writer| value.write(writer))
    }

    /// Writes `value` under `name`. A reader that does not know it ignores it.
    pub fn put_optional<'a>(&mut self, name: impl Display, value: &impl Stored<'a>) -> Result<()> {
        self.write_optional(|writer| writer.put(name, value))
    }
}

/// An array that is borrowed from a file, or owned while a model is built.
pub(crate) type Table<'a, T> = Cow<'a, [T]>;

impl<'a, T: Pod> Stored<'a> for Table<'a, T> {
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        reader.view().map(|(_, values)| values.into())
    }

    fn write(&self, writer: &mut Writer) -> Result<()> {
        let row_len = size_of::<T>() / ElementType::of::<T>().size().unwrap_or(1);
        writer.append(Shape::of_rows(self.len(), row_len)?, self)
    }
}

/// A row-major array of scalars with its dimensions.
#[derive(Clone, Debug, Default)]
#[cfg_attr(not(feature = "induce"), allow(dead_code))]
pub(crate) struct Tensor<'a, T: Pod> {
    pub shape: Shape,
    pub values: Table<'a, T>,
}

#[cfg_attr(not(feature = "induce"), allow(dead_code))]
impl<'a, T: Pod> Tensor<'a, T> {
    /// # Panics
    /// If `dimensions` is not a valid shape of `values`.
    pub fn new(dimensions: &[usize], values: impl Into<Table<'a, T>>) -> Self {
        let (shape, values) = (Shape::new(dimensions).expect("the shape is valid"), values.into());
        assert_eq!(shape.element_count(), Some(values.len()));
        Self { shape, values }
    }
}

impl<'a, T: Pod> Stored<'a> for Tensor<'a, T> {
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        match reader.view()? {
            (shape, values) if shape.element_count() == Some(values.len()) => {
                Ok(Self { shape, values: values.into() })
            }
            _ => Err(reader.wrong_shape()),
        }
    }

    fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.append(self.shape, &self.values)
    }
}

/// Stored as the values `0`, `1` and so on.
impl<'a, T: Stored<'a>> Stored<'a> for Vec<T> {
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        let mut items = Vec::new();
        while reader.contains(items.len()) {
            ensure(
                items.len() < MAX_LIST_LEN,
                format_args!("a list has over {MAX_LIST_LEN} items"),
            )?;
            items.try_push(reader.get(items.len())?)?;
        }
        Ok(items)
    }

    fn write(&self, writer: &mut Writer) -> Result<()> {
        self.iter().enumerate().try_for_each(|(index, item)| writer.put(index, item))
    }
}

/// `None` has no section.
impl<'a, T: Stored<'a>> Stored<'a> for Option<T> {
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        reader.is_present().then(|| T::read(reader)).transpose()
    }

    fn write(&self, writer: &mut Writer) -> Result<()> {
        self.as_ref().map_or(Ok(()), |value| value.write(writer))
    }
}

macro_rules! stored_scalars {
    ($($type:ty),*) => {$(
        impl Stored<'_> for $type {
            fn read(reader: &mut Reader<'_>) -> Result<Self> {
                match reader.view()? {
                    (_, &[value]) => Ok(value),
                    _ => Err(reader.wrong_shape()),
                }
            }

            fn write(&self, writer: &mut Writer) -> Result<()> {
                writer.append(Shape::new(&[])?, &[*self])
            }
        }
    )*};
}
stored_scalars!(u32, u64, f32, f64);

/// Declares a struct with the lifetime `'a` that is stored as a group with a value for each field.
///
/// - `field: Type,` is stored under the field's name, and `field: Type as "name",` under `name`.
///   Stored names are part of the file format, and never change.
/// - `field: Type = default,` is optional: a reader that does not know it ignores it, and a file
///   without it gives `default`.
macro_rules! stored {
    (
        $(#[$doc:meta])*
        struct $name:ident {
            $($(#[$field_doc:meta])* $field:ident: $type:ty $(as $key:literal)? $(= $default:expr)?,)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Default)]
        pub(crate) struct $name<'a> { $($(#[$field_doc])* pub $field: $type,)* }

        impl<'a> $crate::model_file::Stored<'a> for $name<'a> {
            fn read(reader: &mut $crate::model_file::Reader<'a>) -> $crate::Result<Self> {
                Ok(Self { $($field: {
                    let key = $crate::model_file::stored!(@key $field $($key)?);
                    $crate::model_file::stored!(@read reader, key $(, $default)?)
                },)* })
            }

            fn write(&self, writer: &mut $crate::model_file::Writer) -> $crate::Result<()> {
                $(
                    let key = $crate::model_file::stored!(@key $field $($key)?);
                    $crate::model_file::stored!(@write writer, key, &self.$field $(, $default)?);
                )*
                Ok(())
            }
        }
    };
    (@key $field:ident) => { stringify!($field) };
    (@key $field:ident $key:literal) => { $key };
    (@read $reader:ident, $key:ident) => { $reader.get($key)? };
    (@read $reader:ident, $key:ident, $default:expr) => {
        if $reader.contains($key) { $reader.get($key)? } else { $default }
    };
    (@write $writer:ident, $key:ident, $value:expr) => { $writer.put($key, $value)? };
    (@write $writer:ident, $key:ident, $value:expr, $default:expr) => {
        $writer.put_optional($key, $value)?
    };
}
pub(crate) use stored;
