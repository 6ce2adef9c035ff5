//! Shapes, whose sizes may be left for each run to decide.

/// A size that each run decides, such as a number of tokens. It may be 0.
///
/// It comes from [`Graph::dim`](crate::Graph::dim), and has a meaning only in that graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim(pub(crate) usize);

/// The size of one axis: a number or a [`Dim`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Size {
    /// Known while the graph is built.
    Fixed(usize),
    /// Decided by each run.
    Variable(Dim),
}

impl Size {
    /// The number, unless each run decides it.
    pub fn fixed(self) -> Option<usize> {
        match self {
            Self::Fixed(size) => Some(size),
            Self::Variable(_) => None,
        }
    }

    /// The number in a run that gives its `Dim`s these values.
    #[inline]
    pub(crate) fn resolve(self, dims: &[usize]) -> usize {
        match self {
            Self::Fixed(size) => size,
            Self::Variable(dim) => dims[dim.0],
        }
    }
}

impl From<usize> for Size {
    fn from(size: usize) -> Self {
        Self::Fixed(size)
    }
}

impl From<Dim> for Size {
    fn from(dim: Dim) -> Self {
        Self::Variable(dim)
    }
}

/// The sizes of up to six axes, outermost first: a tuple, array, slice or `Vec` of `usize`, [`Dim`]
/// or [`Size`], or one of those alone. A scalar's shape is `()`.
pub trait IntoShape: sealed::IntoShape {}

impl<T: sealed::IntoShape> IntoShape for T {}

mod sealed {
    use super::{Dim, Size};

    pub trait IntoShape {
        fn into_sizes(self) -> Vec<Size>;
    }

    macro_rules! lone_sizes {
        ($($size:ty),*) => {$(
            impl IntoShape for $size {
                fn into_sizes(self) -> Vec<Size> {
                    vec![self.into()]
                }
            }
        )*};
    }

    macro_rules! tuples {
        ($(($($index:tt $size:ident),*))*) => {$(
            impl<$($size: Into<Size>),*> IntoShape for ($($size,)*) {
                fn into_sizes(self) -> Vec<Size> {
                    vec![$(self.$index.into()),*]
                }
            }
        )*};
    }

    lone_sizes!(usize, Dim, Size);
    tuples! {
        ()
        (0 A)
        (0 A, 1 B)
        (0 A, 1 B, 2 C)
        (0 A, 1 B, 2 C, 3 D)
        (0 A, 1 B, 2 C, 3 D, 4 E)
        (0 A, 1 B, 2 C, 3 D, 4 E, 5 F)
    }

    impl<T: Into<Size> + Copy> IntoShape for &[T] {
        fn into_sizes(self) -> Vec<Size> {
            self.iter().map(|&size| size.into()).collect()
        }
    }

    impl<T: Into<Size>, const N: usize> IntoShape for [T; N] {
        fn into_sizes(self) -> Vec<Size> {
            self.into_iter().map(Into::into).collect()
        }
    }

    impl<T: Into<Size>> IntoShape for Vec<T> {
        fn into_sizes(self) -> Vec<Size> {
            self.into_iter().map(Into::into).collect()
        }
    }
}

/// Writes a shape as `(tokens, 64)`, given the names of the `Dim`s.
pub(crate) fn describe(shape: &[Size], dims: &[String]) -> String {
    let sizes = shape.iter().map(|size| match size {
        Size::Fixed(size) => size.to_string(),
        Size::Variable(dim) => dims[dim.0].clone(),
    });
    format!("({})", sizes.collect::<Vec<_>>().join(", "))
}
