//! The API's manual, from its OpenAPI document.

use maud::{Markup, html};
use serde_json::Value;

use super::parts::table;
use crate::api;
use crate::ask::Ask;
use crate::pages::content::Content;
use crate::reply::Answer;

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// With its backticks as code.
fn prose(value: &Value) -> Markup {
    html! { @for (place, piece) in text(value).split('`').enumerate() { @if place % 2 == 1 { code { (piece) } } @else { (piece) } } }
}

fn kind(schema: &Value) -> Markup {
    let inner = schema["allOf"].get(0).or(schema["anyOf"].get(0)).unwrap_or(schema);
    html! {
        @if let Some(name) = inner["$ref"].as_str().and_then(|path| path.rsplit('/').next()) { a href={ "#" (name) } { (name) } }
        @else if let Some(values) = inner["enum"].as_array() { (Vec::from_iter(values.iter().map(text)).join(" | ")) }
        @else if inner["type"] == "array" { "list of " (kind(&inner["items"])) }
        @else { (inner["type"].as_str().unwrap_or("JSON")) }
        @if schema["nullable"] == true { " or null" }
    }
}

fn fields<'a>(
    label: &str,
    fields: impl Iterator<Item = (&'a str, &'a Value, &'a Value)>,
) -> Markup {
    let rows = html! { @for (name, schema, about) in fields { tr { td { code { (name) } } td { (kind(schema)) } td.wide { (prose(about)) } } } };
    table(label, &[label, "Type", "Meaning"], rows)
}

pub fn page(ask: &Ask) -> Answer<Content> {
    let document = api::document(ask.routes);
    let operations = ask.routes.iter().flat_map(|route| {
        entries(&document["paths"][route.path]).map(|(method, it)| (method, route.path, it))
    });
    let body = html! {
        h1 { "The API" }
        p.lede {
            "JSON, open to any origin, with ETags and gzip. An error is " code { "{\"error\": …}" } ". "
            a href=(ask.link_top("/api/openapi.json")) { "The OpenAPI document" } " has all of this for programs."
            @if ask.export.is_some() { " This copy of the board is only files, so the routes need " code { "joust serve" } "." }
        }
        @for (method, path, operation) in operations {
            details.message {
                summary { span.badge { (method.to_uppercase()) } " " code { (path) } " " span.dim { (prose(&operation["summary"])) } }
                @let responses = operation["responses"].get("200").unwrap_or(&operation["responses"]["201"]);
                @for (_, body) in entries(&operation["requestBody"]["content"]) { p { "Takes " (kind(&body["schema"])) ", and a bearer token." } }
                @for (media, reply) in entries(&responses["content"]) { p { "Gives " (kind(reply.get("x-event").unwrap_or(&reply["schema"]))) ", as " code { (media) } "." } }
                @if let Some(parameters) = operation["parameters"].as_array().filter(|all| !all.is_empty()) {
                    (fields("Parameter", parameters.iter().map(|it| (text(&it["name"]), &it["schema"], &it["description"]))))
                }
            }
        }
        section {
            h2 { "Types" }
            @for (name, schema) in entries(&document["components"]["schemas"]) {
                h3 id=(name) { (name) }
                p.dim { (prose(&schema["description"])) @if schema["enum"].is_array() { (kind(schema)) } }
                @if schema["properties"].is_object() { (fields("Field", entries(&schema["properties"]).map(|(name, it)| (&**name, it, &it["description"])))) }
            }
        }
    };
    Ok(Content::new("The API", "/docs", body))
}
