//! How one declaration gives a stored shape, its conversions, and its layout.
//!
//! The conversions take the working type apart by every field and variant. So a new one does not compile until it is
//! declared, and a string does not compile until its declaration says whether it is free text.

use crate::log::Layout;

/// A value as the log stores it.
pub(crate) trait Shape {
    type Working;

    fn store(working: &Self::Working) -> Self;
    fn load(self) -> Self::Working;
}

/// A shape whose type says where its free text is. `String` must never be one.
#[diagnostic::on_unimplemented(message = "say whether this field is free text: add `as Fixed`, or `as` and its `Role`")]
pub(crate) trait Classified {
    const LAYOUT: Layout;
}

impl<S: Shape> Shape for Vec<S> {
    type Working = Vec<S::Working>;

    fn store(working: &Self::Working) -> Self {
        working.iter().map(S::store).collect()
    }

    fn load(self) -> Self::Working {
        self.into_iter().map(S::load).collect()
    }
}

impl<S: Classified> Classified for Vec<S> {
    const LAYOUT: Layout = S::LAYOUT;
}

impl<S: Shape> Shape for Option<S> {
    type Working = Option<S::Working>;

    fn store(working: &Self::Working) -> Self {
        working.as_ref().map(S::store)
    }

    fn load(self) -> Self::Working {
        self.map(S::load)
    }
}

impl<S: Classified> Classified for Option<S> {
    const LAYOUT: Layout = S::LAYOUT;
}

impl<S: Shape> Shape for Box<S> {
    type Working = Box<S::Working>;

    fn store(working: &Self::Working) -> Self {
        Box::new(S::store(working))
    }

    fn load(self) -> Self::Working {
        Box::new(S::load(*self))
    }
}

impl<S: Classified> Classified for Box<S> {
    const LAYOUT: Layout = S::LAYOUT;
}

/// Types that are their own stored shape. With `fixed`, they hold no free text.
macro_rules! unchanged {
    (fixed: $($type:ty),*) => {
        unchanged!($($type),*);
        $(impl Classified for $type {
            const LAYOUT: Layout = Layout::Fixed;
        })*
    };
    ($($type:ty),*) => {$(
        impl Shape for $type {
            type Working = Self;

            fn store(working: &Self) -> Self {
                working.clone()
            }

            fn load(self) -> Self {
                self
            }
        }
    )*};
}

macro_rules! layout {
    ($type:ty as Fixed) => {
        Layout::Fixed
    };
    ($type:ty as $role:ident) => {
        Layout::Text(Role::$role)
    };
    ($type:ty) => {
        <$type as Classified>::LAYOUT
    };
}

/// Each field is `name: Shape`. It may have `"key" =` before it, if that is not its name, and `as Role` after it.
macro_rules! structs {
    ($($stored:ident for $working:ident { $($($key:literal =)? $field:ident: $type:ty $(as $role:ident)?,)* })*) => {$(
        #[derive(Serialize, Deserialize)]
        pub struct $stored {
            $($(#[serde(rename = $key)])? $field: $type,)*
        }

        impl Shape for $stored {
            type Working = $working;

            fn store($working { $($field),* }: &$working) -> Self {
                Self { $($field: Shape::store($field)),* }
            }

            fn load(self) -> $working {
                $working { $($field: self.$field.load()),* }
            }
        }

        impl Classified for $stored {
            const LAYOUT: Layout =
                Layout::Fields(&[$(([$($key,)? stringify!($field)][0], layout!($type $(as $role)?))),*]);
        }
    )*};
}

/// Each variant is `"key" = Name`, alone, or with `(name: Shape)`, or with fields in braces.
macro_rules! enums {
    ($($stored:ident for $working:ident {$(
        $key:literal = $variant:ident
        $(($inner:ident: $shape:ty))?
        $({ $($field:ident: $type:ty $(as $role:ident)?),* })?,
    )*})*) => {$(
        #[derive(Serialize, Deserialize)]
        pub enum $stored {
            $(#[serde(rename = $key)] $variant $(($shape))? $({ $($field: $type),* })?,)*
        }

        impl Shape for $stored {
            type Working = $working;

            fn store(working: &$working) -> Self {
                match working {$(
                    $working::$variant $(($inner))? $({ $($field),* })? =>
                        Self::$variant $((Shape::store($inner)))? $({ $($field: Shape::store($field)),* })?,
                )*}
            }

            fn load(self) -> $working {
                match self {$(
                    Self::$variant $(($inner))? $({ $($field),* })? =>
                        $working::$variant $(($inner.load()))? $({ $($field: $field.load()),* })?,
                )*}
            }
        }

        impl Classified for $stored {
            const LAYOUT: Layout = Layout::Variants(&[$(
                $(($key, layout!($shape)),)?
                $(($key, Layout::Fields(&[$((stringify!($field), layout!($type $(as $role)?))),*])),)?
            )*]);
        }
    )*};
}

pub(super) use {enums, layout, structs, unchanged};
