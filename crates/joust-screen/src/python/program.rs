//! A bundle's Python as one tree of statements, in which every name is resolved.

/// A variable, function, class or member that the bundle itself defines.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(pub usize);

pub struct Definition<'a> {
    pub name: &'a str,
    pub kind: Kind,
    /// Whether something outside the bundle may go by its name.
    pub named_outside: Effect,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Global,
    Local,
    /// With no types to go by, all members of one name are one symbol.
    Member,
}

#[derive(Clone, Copy)]
pub enum Token<'a> {
    /// A kind of node, or an operator.
    Syntax(u16),
    End,
    Text(&'a str),
    /// Part of an f-string's text. Formatters split these differently, so neighbours count as one.
    Piece(&'a str),
    /// The hash of any other literal.
    Value(u64),
    /// The hash of a name from outside the bundle.
    Foreign(u64),
    /// An argument's name, where it is not known what is called.
    Keyword(&'a str),
    Read(Symbol),
    Bind(Symbol),
}

/// Whether a statement matters apart from what it binds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    #[default]
    None,
    /// It could, as `len(x)` could raise, but nobody writes it for that.
    Unlikely,
    /// It steers its own function, as `return` does.
    Control,
    Certain,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Other,
    Assignment,
    Function,
    Class,
    Module,
}

#[derive(Default)]
pub struct Statement<'a> {
    pub form: Form,
    /// All of it but its blocks.
    pub tokens: Vec<Token<'a>>,
    pub blocks: Vec<Vec<usize>>,
    pub parent: Option<usize>,
    pub effect: Effect,
    /// The bundle's own functions that it calls.
    pub calls: Vec<Symbol>,
    /// It reaches code by a name that it works out, as `getattr` and `eval` can.
    pub is_dynamic: bool,
}

/// A statement comes before those in its blocks.
pub struct Program<'a> {
    pub statements: Vec<Statement<'a>>,
    pub symbols: Vec<Definition<'a>>,
    /// Whether it has what its pack starts.
    pub has_entry_point: bool,
    /// Whether it looks where its own files are.
    pub finds_own_folder: bool,
}

impl Statement<'_> {
    pub fn bound(&self) -> impl Iterator<Item = Symbol> {
        self.tokens.iter().filter_map(|token| match token {
            Token::Bind(symbol) => Some(*symbol),
            _ => None,
        })
    }

    pub fn read(&self) -> impl Iterator<Item = Symbol> {
        self.tokens.iter().filter_map(|token| match token {
            Token::Read(symbol) => Some(*symbol),
            _ => None,
        })
    }

    /// Whether its blocks matter only once it is used.
    pub fn is_definition(&self) -> bool {
        matches!(self.form, Form::Function | Form::Class)
    }
}
