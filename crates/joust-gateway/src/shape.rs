//! Copies from a JSON value only what an allow-list describes.

use std::fmt;

use joust_core::text::one_line;

use crate::json::Json;

pub enum Shape {
    Text,
    Flag,
    /// A number of at least 1.
    Count,
    OneOf(&'static [&'static str]),
    DataUri,
    /// A JSON Schema that refers to nothing outside itself.
    Schema,
    /// Any value, unchanged.
    Opaque,
    /// An object of which only these fields are kept, unchanged.
    Picked(&'static [&'static str]),
    List(&'static Shape),
    Object(&'static [Field]),
    /// An object whose `type` picks its fields, and why no other type is allowed.
    Typed(&'static [(&'static str, &'static [Field])], &'static str),
    TextOr(&'static Shape),
}

/// What becomes of a field. One that is not listed is refused, and a null counts as absent.
pub enum Field {
    Required(&'static str, Shape),
    Optional(&'static str, Shape),
    /// Sent as null when absent.
    Nullable(&'static str, Shape),
    Dropped(&'static [&'static str]),
    /// Dropped if it has this JSON text, and otherwise refused for this reason.
    Only(&'static str, &'static str, &'static str),
    Refused(&'static [&'static str], &'static str),
}

/// The field that stops a request, and why.
pub struct Misfit {
    pub path: String,
    why: String,
}

impl Misfit {
    pub fn new(why: impl Into<String>) -> Self {
        Self { path: String::new(), why: why.into() }
    }

    pub fn refused(why: &str) -> Self {
        Self::new(format!("is not allowed: {why}"))
    }

    /// Paths are built on the way out, so that a good request pays nothing for them.
    pub fn under(mut self, step: &str) -> Self {
        let dot = if self.path.is_empty() || self.path.starts_with('[') { "" } else { "." };
        self.path = format!("{}{dot}{}", one_line(step, 80), self.path);
        self
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "" => write!(f, "the request {}", self.why),
            path => write!(f, "`{path}` {}", self.why),
        }
    }
}

impl Shape {
    fn rebuild(&self, value: Json) -> Result<Json, Misfit> {
        match (self, value) {
            (Self::Text | Self::TextOr(_), text @ Json::Text(_)) => Ok(text),
            (Self::Flag, flag @ Json::Flag(_)) => Ok(flag),
            (Self::Count, Json::Number(n)) if n.as_f64() >= Some(1.0) => Ok(Json::Number(n)),
            (Self::OneOf(words), Json::Text(word)) if words.contains(&&*word) => {
                Ok(Json::Text(word))
            }
            (Self::DataUri, Json::Text(uri)) if uri.starts_with("data:") => Ok(Json::Text(uri)),
            (Self::Schema, schema @ Json::Object(_)) => check_references(&schema).map(|()| schema),
            (Self::Opaque, value) => Ok(value),
            (Self::Picked(names), Json::Object(mut given)) => {
                given.retain(|(name, _)| names.contains(&name.as_str()));
                Ok(if given.is_empty() { Json::Null } else { Json::Object(given) })
            }
            (Self::List(shape), Json::List(items)) => {
                let rebuild =
                    |(i, item)| shape.rebuild(item).map_err(|e| e.under(&format!("[{i}]")));
                items.into_iter().enumerate().map(rebuild).collect::<Result<_, _>>().map(Json::List)
            }
            (Self::Object(fields), Json::Object(given)) => rebuild(fields, given).map(Json::Object),
            (Self::Typed(types, why), Json::Object(given)) => {
                let fields = fields_of_type(types, why, &given).map_err(|e| e.under("type"))?;
                rebuild(fields, given).map(Json::Object)
            }
            (Self::TextOr(shape), value) => shape.rebuild(value),
            _ => Err(Misfit::new(format!("must be {}", self.expected()))),
        }
    }

    fn expected(&self) -> String {
        match self {
            Self::Text | Self::TextOr(_) => "a string".into(),
            Self::Flag => "true or false".into(),
            Self::Count => "a number of at least 1".into(),
            Self::OneOf(words) => format!("one of {}", words.join(", ")),
            Self::DataUri => "a data: URI, since the provider would fetch any other".into(),
            Self::List(_) => "an array".into(),
            Self::Schema | Self::Picked(_) | Self::Object(_) | Self::Typed(..) => {
                "an object".into()
            }
            Self::Opaque => "JSON".into(),
        }
    }
}

/// The allowed fields of an object, in the order of the list.
pub fn rebuild(
    fields: &[Field],
    given: Vec<(String, Json)>,
) -> Result<Vec<(String, Json)>, Misfit> {
    let mut kept: Vec<Option<Json>> = fields.iter().map(|_| None).collect();
    for (name, value) in given.into_iter().filter(|(_, value)| !matches!(value, Json::Null)) {
        let Some(place) = fields.iter().position(|field| field.covers(&name)) else {
            return Err(Misfit::refused("the gateway forwards only fields it knows").under(&name));
        };
        kept[place] = fields[place].keep(value).map_err(|misfit| misfit.under(&name))?;
    }
    let mut rebuilt = Vec::new();
    for (field, value) in fields.iter().zip(kept) {
        match (field, value) {
            (Field::Required(name, _), None) => {
                return Err(Misfit::new("is missing or empty").under(name));
            }
            (Field::Nullable(name, _), value) => {
                rebuilt.push((name.to_string(), value.unwrap_or(Json::Null)));
            }
            (Field::Required(name, _) | Field::Optional(name, _), Some(value)) => {
                rebuilt.push((name.to_string(), value));
            }
            _ => {}
        }
    }
    Ok(rebuilt)
}

impl Field {
    fn covers(&self, given: &str) -> bool {
        match self {
            Self::Required(name, _)
            | Self::Optional(name, _)
            | Self::Nullable(name, _)
            | Self::Only(name, ..) => *name == given,
            Self::Dropped(names) | Self::Refused(names, _) => names.contains(&given),
        }
    }

    fn keep(&self, value: Json) -> Result<Option<Json>, Misfit> {
        match self {
            Self::Required(_, shape) | Self::Optional(_, shape) | Self::Nullable(_, shape) => {
                // Clients write `"tools": []` to mean none, which some providers refuse.
                Ok(match shape.rebuild(value)? {
                    Json::Null => None,
                    Json::List(items) if items.is_empty() => None,
                    value => Some(value),
                })
            }
            Self::Dropped(_) => Ok(None),
            Self::Only(_, text, _) if crate::json::raw(&value).get() == *text => Ok(None),
            Self::Only(_, text, why) => Err(Misfit::new(format!("can only be {text}: {why}"))),
            Self::Refused(_, why) => Err(Misfit::refused(why)),
        }
    }
}

fn fields_of_type(
    types: &[(&str, &'static [Field])],
    why: &str,
    given: &[(String, Json)],
) -> Result<&'static [Field], Misfit> {
    // With two, one could pass this check and the other be forwarded.
    let mut tags = given.iter().filter(|(name, _)| name == "type");
    let (Some((_, Json::Text(tag))), None) = (tags.next(), tags.next()) else {
        return Err(Misfit::new("must be given once, as a string"));
    };
    match types.iter().find(|(name, _)| name == tag) {
        Some((_, fields)) => Ok(fields),
        None => Err(Misfit::new(format!("cannot be `{}`: {why}", one_line(tag, 80)))),
    }
}

/// A server that turns a schema into a grammar may fetch what a `$ref` names.
fn check_references(schema: &Json) -> Result<(), Misfit> {
    match schema {
        Json::List(items) => items.iter().enumerate().try_for_each(|(i, item)| {
            check_references(item).map_err(|misfit| misfit.under(&format!("[{i}]")))
        }),
        Json::Object(fields) => fields.iter().try_for_each(|(name, value)| match value {
            Json::Text(target) if name == "$ref" && !target.starts_with('#') => {
                Err(Misfit::new("must start with #, since the provider might fetch it").under(name))
            }
            _ => check_references(value).map_err(|misfit| misfit.under(name)),
        }),
        _ => Ok(()),
    }
}
