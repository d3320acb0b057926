//! What a shader declares, and the functions that the linker gives it for each declaration.

use gpu_core_graph::Label;

use super::ValueType;

/// A name that a shader lets its user bind.
#[derive(Clone, Debug)]
pub(crate) struct Port {
    pub name: Label,
    pub kind: PortKind,
    /// The type of a row, a parameter, or a function's result.
    pub ty: ValueType,
    /// A function's argument types.
    pub arguments: Vec<ValueType>,
    /// The accessors that the entry point can reach.
    pub used: Vec<Accessor>,
    /// The kernel reads only what it wrote itself.
    pub is_scratch: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PortKind {
    Rows,
    Window,
    Table,
    Atomics,
    List,
    Param,
    Carry,
    Function,
    /// The declaration of the tile size. It is never bound, but gives the functions about the piece.
    Tile(u32),
    /// A parameter of a map's WGSL function.
    Argument,
    /// An ordinary `@group @binding` variable.
    Plain {
        group: u32,
        binding: u32,
        resource: Plain,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Plain {
    /// `stride_bytes` is that of the elements, if the variable is a runtime-sized array.
    Storage {
        read_only: bool,
        min_bytes: u32,
        stride_bytes: Option<u32>,
    },
    Uniform,
    Texture {
        dimension: wgpu::TextureViewDimension,
        class: naga::ImageClass,
    },
    Sampler {
        comparison: bool,
    },
}

/// A generated WGSL function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Accessor {
    Load,
    Store,
    /// Four rows at once: a quad.
    Load4,
    Store4,
    Len,
    /// With its name here and in WGSL.
    Atomic(&'static str, &'static str),
    CompareExchange,
    Reaches,
    Get,
    CarryIn,
    CarryOut,
    Call,
    FirstRow,
    EndRow,
    TotalRows,
    TileCount,
    FirstGroup,
    GroupCount,
    IsFirstPiece,
    IsLastPiece,
    PieceNumber,
    RunNumber,
    PartStart,
    PartEnd,
}

impl PortKind {
    pub fn accessors(&self) -> &'static [Accessor] {
        use Accessor::*;
        match self {
            Self::Rows => &[Load, Store, Load4, Store4],
            Self::Window => &[Load, Len],
            Self::Table => &[Load, Store, Load4, Store4, Len],
            Self::Atomics => &[
                Load,
                Store,
                Len,
                Atomic("add", "Add"),
                Atomic("sub", "Sub"),
                Atomic("min", "Min"),
                Atomic("max", "Max"),
                Atomic("and", "And"),
                Atomic("or", "Or"),
                Atomic("xor", "Xor"),
                Atomic("exchange", "Exchange"),
                CompareExchange,
            ],
            Self::List => &[Store, Len, Reaches],
            Self::Param => &[Get],
            Self::Carry => &[CarryIn, CarryOut],
            Self::Function => &[Call],
            Self::Tile(_) => &[
                FirstRow,
                EndRow,
                TotalRows,
                TileCount,
                FirstGroup,
                GroupCount,
                IsFirstPiece,
                IsLastPiece,
                PieceNumber,
                RunNumber,
                PartStart,
                PartEnd,
            ],
            Self::Argument | Self::Plain { .. } => &[],
        }
    }
}

impl Port {
    pub fn new(name: &str, kind: PortKind, ty: ValueType) -> Self {
        Self { name: name.into(), kind, ty, arguments: Vec::new(), used: Vec::new(), is_scratch: false }
    }

    pub fn uses(&self, accessor: Accessor) -> bool {
        self.used.contains(&accessor)
    }

    pub fn is_bindable(&self) -> bool {
        !matches!(self.kind, PortKind::Carry | PortKind::Tile(_))
    }

    /// What can be bound to it.
    pub fn describe_kind(&self) -> &'static str {
        match &self.kind {
            PortKind::Param | PortKind::Plain { resource: Plain::Uniform, .. } => "a parameter",
            PortKind::Function => "a function",
            PortKind::Plain { resource: Plain::Texture { .. }, .. } => "a texture",
            PortKind::Plain { resource: Plain::Sampler { .. }, .. } => "a sampler",
            _ => "rows",
        }
    }

    fn modifies(&self) -> bool {
        self.used.iter().any(|used| matches!(used, Accessor::Atomic(..) | Accessor::CompareExchange))
    }

    pub fn reads(&self) -> bool {
        use Accessor::*;
        self.modifies() || [Load, Load4, Get, Call].iter().any(|&used| self.uses(used))
    }

    pub fn writes(&self) -> bool {
        self.modifies() || self.uses(Accessor::Store) || self.uses(Accessor::Store4)
    }

    /// The declaration of `accessor` up to its body, and its result type.
    pub fn signature(&self, accessor: Accessor) -> (String, Option<String>) {
        let (name, ty) = (&self.name, self.ty.name.as_str());
        let quad = format!("array<{ty}, 4>");
        let (head, result) = match accessor {
            Accessor::Load => (format!("load_{name}(lk_i: u32)"), Some(ty)),
            Accessor::Store => (format!("store_{name}(lk_i: u32, lk_v: {ty})"), None),
            Accessor::Load4 => (format!("load4_{name}(lk_i: u32)"), Some(&*quad)),
            Accessor::Store4 => (format!("store4_{name}(lk_i: u32, lk_v: {quad})"), None),
            Accessor::Len => (format!("len_{name}()"), Some("u32")),
            Accessor::Atomic(op, _) => (format!("atomic_{op}_{name}(lk_i: u32, lk_v: u32)"), Some("u32")),
            Accessor::CompareExchange => {
                (format!("atomic_compare_exchange_{name}(lk_i: u32, lk_old: u32, lk_v: u32)"), Some("u32"))
            }
            Accessor::Reaches => (format!("reaches_{name}(lk_i: u32, lk_len: u32)"), Some("bool")),
            Accessor::Get => (format!("{name}()"), Some(ty)),
            Accessor::CarryIn => (format!("carry_in_{name}(lk_v: {ty})"), Some(ty)),
            Accessor::CarryOut => (format!("carry_out_{name}(lk_v: {ty})"), None),
            Accessor::Call => {
                let arguments: Vec<_> = self
                    .arguments
                    .iter()
                    .enumerate()
                    .map(|(k, ty)| format!("lk_a{k}: {}", ty.name))
                    .collect();
                (format!("{name}({})", arguments.join(", ")), Some(ty))
            }
            Accessor::FirstRow => ("first_row()".into(), Some("u32")),
            Accessor::EndRow => ("end_row()".into(), Some("u32")),
            Accessor::TotalRows => ("total_rows()".into(), Some("u32")),
            Accessor::TileCount => ("tile_count()".into(), Some("u32")),
            Accessor::FirstGroup => ("first_group()".into(), Some("u32")),
            Accessor::GroupCount => ("group_count()".into(), Some("u32")),
            Accessor::IsFirstPiece => ("is_first_piece()".into(), Some("bool")),
            Accessor::IsLastPiece => ("is_last_piece()".into(), Some("bool")),
            Accessor::PieceNumber => ("piece_number()".into(), Some("u32")),
            Accessor::RunNumber => ("run_number()".into(), Some("u32")),
            Accessor::PartStart => ("part_start()".into(), Some("u32")),
            Accessor::PartEnd => ("part_end()".into(), Some("u32")),
        };
        (
            format!("fn {head}{}", result.map(|ty| format!(" -> {ty}")).unwrap_or_default()),
            result.map(Into::into),
        )
    }

    /// A definition of `accessor` that runs `statement` and returns zero.
    pub fn placeholder(&self, accessor: Accessor, statement: &str) -> String {
        let (signature, result) = self.signature(accessor);
        let tail = result.map(|ty| format!("var lk_r: {ty}; return lk_r;")).unwrap_or_default();
        format!("{signature} {{ {statement} {tail} }}")
    }

    /// Stands in for the accessors during reflection. Each writes a variable of its own, so naga's
    /// list of the globals that an entry point touches says which are called.
    pub fn stub(&self) -> String {
        let mut text = String::new();
        for (k, ty) in self.arguments.iter().chain([&self.ty]).enumerate() {
            text += &format!("var<private> {}: {}; ", self.type_marker(k), ty.name);
        }
        for (k, &accessor) in self.kind.accessors().iter().enumerate() {
            let marker = self.use_marker(k);
            text += &format!(
                "var<private> {marker}: bool; {} ",
                self.placeholder(accessor, &format!("{marker} = true;"))
            );
        }
        text
    }

    pub fn type_marker(&self, position: usize) -> String {
        format!("lk_type{position}_{}", self.name)
    }

    pub fn use_marker(&self, position: usize) -> String {
        format!("lk_use{position}_{}", self.name)
    }
}
