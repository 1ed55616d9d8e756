//! Writes the settings reference from the structs that read `joust.toml`, and from their comments.

use std::fs;

use syn::{Attribute, Expr, Field, File, ImplItem, Item, Lit, Member, Meta, Stmt, Type};

use super::{keep, repository};

const INTRODUCTION: &str = include_str!("settings.md");

struct Table {
    name: &'static str,
    file: &'static str,
    reader: &'static str,
    guide: &'static str,
}

fn tables() -> Vec<Table> {
    let table = |line: &'static str| {
        let [name, file, reader, guide] = Vec::from_iter(line.split(' ')).try_into().unwrap();
        Table { name, file, reader, guide }
    };
    include_str!("settings.txt").lines().skip(1).map(table).collect()
}

fn comment(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(line) => literal(&line.value),
        _ => None,
    });
    Vec::from_iter(lines.map(|line| line.trim().to_owned())).join(" ")
}

fn serde_options(field: &Field) -> Vec<String> {
    let lists = field.attrs.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    let text = Vec::from_iter(lists.map(|list| list.tokens.to_string())).join(",");
    text.split(',').map(|option| option.trim().to_owned()).collect()
}

fn literal(value: &Expr) -> Option<String> {
    match value {
        Expr::MethodCall(call) => literal(&call.receiver),
        Expr::Lit(value) => match &value.lit {
            Lit::Str(text) => Some(text.value()),
            Lit::Int(number) => Some(number.base10_digits().to_owned()),
            Lit::Float(number) => Some(number.base10_digits().to_owned()),
            Lit::Bool(flag) => Some(flag.value.to_string()),
            _ => None,
        },
        _ => None,
    }
}

fn is_named(kind: &Type, name: &str) -> bool {
    matches!(kind, Type::Path(kind) if kind.path.is_ident(name))
}

/// Where it is a plain value. Any other default is told in the field's comment.
fn default(source: &File, reader: &str, field: &Field) -> Option<String> {
    let options = serde_options(field);
    let named = source.items.iter().find_map(|item| match item {
        Item::Fn(function)
            if options.contains(&format!("default = \"{}\"", function.sig.ident)) =>
        {
            let Stmt::Expr(value, _) = function.block.stmts.last()? else { return None };
            literal(value)
        }
        Item::Impl(block) if is_named(&block.self_ty, reader) => {
            let ImplItem::Fn(function) = block.items.first()? else { return None };
            let Stmt::Expr(Expr::Struct(value), _) = function.block.stmts.last()? else {
                return None;
            };
            let member = Member::Named(field.ident.clone()?);
            let value = value.fields.iter().find(|value| value.member == member)?;
            literal(&value.expr).filter(|_| function.sig.ident == "default")
        }
        _ => None,
    });
    let zeros = [("bool", "false"), ("f64", "0")];
    named.or(zeros.iter().find(|zero| is_named(&field.ty, zero.0)).map(|zero| zero.1.to_owned()))
}

fn section(table: &Table, all: &[Table]) -> String {
    let Table { name, file, reader, guide } = table;
    let source = fs::read_to_string(repository().join("crates").join(file)).unwrap();
    let source = syn::parse_file(&source).unwrap();
    let fields = source.items.iter().find_map(|item| match item {
        Item::Struct(found) if found.ident == reader => Some(&found.fields),
        _ => None,
    });
    let heading = name.replace(".repos", ".repos.\"OWNER/NAME\"");
    let mut text = format!(
        "\n## `[{heading}]`\n\n[The guide](../{guide}) explains how to use this table.\n\n"
    );
    text += "| Key | Default | Meaning |\n|---|---|---|\n";
    for field in fields.unwrap() {
        let key = field.ident.as_ref().unwrap();
        let is_table = all.iter().any(|inner| inner.name == format!("{name}.{key}"));
        if is_table || serde_options(field).iter().any(|option| option == "skip") {
            continue;
        }
        let meaning = comment(&field.attrs);
        assert!(!meaning.is_empty(), "`{key}` in {file} needs a comment");
        let default = default(&source, reader, field).map(|value| format!(" `{value}`"));
        text += &format!("| `{key}` |{} | {meaning} |\n", default.unwrap_or_default());
    }
    text
}

#[test]
fn the_reference_has_every_setting_with_its_default() {
    let tables = tables();
    let sections = String::from_iter(tables.iter().map(|table| section(table, &tables)));
    keep("settings.md", &format!("{INTRODUCTION}{sections}"));
}
