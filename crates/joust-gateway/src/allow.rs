//! Everything that an agent may say in a chat request.
//!
//! Providers keep adding ways to reach other models and the web, so a list of banned fields would
//! go stale. The `Refused` rows only give a better reason than the one for an unknown field.

use crate::shape::Field::{self, Dropped, Nullable, Only, Optional, Refused, Required};
use crate::shape::Shape::{
    self, Count, DataUri, Flag, List, Object, OneOf, Opaque, Picked, Schema, Text, TextOr, Typed,
};

pub const REQUEST: &[Field] = &[
    Required("messages", List(&Object(MESSAGE))),
    Optional("tools", List(&Typed(&[("function", TOOL)], ONLY_FUNCTIONS))),
    Optional("tool_choice", TextOr(&Typed(&[("function", TOOL_CHOICE)], ONLY_FUNCTIONS))),
    Optional("parallel_tool_calls", Flag),
    Optional("response_format", RESPONSE_FORMAT),
    Optional("stop", TextOr(&List(&Text))),
    Optional("stream", Flag),
    Optional("stream_options", Object(STREAM_OPTIONS)),
    Optional("max_tokens", Count),
    Optional("max_completion_tokens", Count),
    Dropped(PINNED),
    Dropped(&["user", "metadata", "store", "usage", "safety_identifier", "session_id"]),
    // The gateway sees to caching itself.
    Dropped(&[
        "cache_control",
        "cache_prompt",
        "prompt_cache_key",
        "prompt_cache_options",
        "prompt_cache_retention",
    ]),
    Only("n", "1", "a call buys one reply"),
    Only("logprobs", "false", "replies are text and tool calls"),
    Only("images", "[]", "an image is a part of a message"),
    Only("modalities", r#"["text"]"#, "replies are text and tool calls"),
    Refused(&["models", "route", "preset", "provider"], "the model and its provider are pinned"),
    Refused(&["plugins", "web_search_options"], "the provider may not fetch or run anything"),
];

/// The operator's settings take the place of these.
const PINNED: &[&str] = &[
    "model",
    "temperature",
    "top_p",
    "top_k",
    "top_a",
    "min_p",
    "seed",
    "frequency_penalty",
    "presence_penalty",
    "repetition_penalty",
    "repeat_penalty",
    "logit_bias",
    "reasoning",
    "reasoning_effort",
    "include_reasoning",
    "thinking",
    "enable_thinking",
    "chat_template_kwargs",
    "transforms",
    "verbosity",
    "service_tier",
];

const ONLY_FUNCTIONS: &str = "only `function` tools are allowed, which the agent runs itself";
const TYPE: Field = Required("type", Text);
const CACHE_HINT: Field = Dropped(&["cache_control", "prompt_cache_breakpoint"]);
const SIGNATURES: Field =
    Optional("provider_specific_fields", Picked(&["thought_signature", "thought_signatures"]));

const MESSAGE: &[Field] = &[
    Required("role", OneOf(&["system", "developer", "user", "assistant", "tool"])),
    Nullable("content", TextOr(&List(&PART))),
    Optional("name", Text),
    Optional("tool_calls", List(&Object(TOOL_CALL))),
    Optional("tool_call_id", Text),
    Optional("refusal", Text),
    Optional("reasoning", Text),
    Optional("reasoning_content", Text),
    // Providers sign these, and refuse them if they come back changed.
    Optional("reasoning_details", List(&Opaque)),
    Optional("thinking_blocks", List(&Picked(&["type", "thinking", "signature", "data"]))),
    Optional("extra_content", Opaque),
    SIGNATURES,
    // Clients send a reply back with whatever their library added to it.
    Dropped(&["annotations", "parsed", "reasoning_items"]),
    Only("images", "[]", "an image is a part of `content`"),
    CACHE_HINT,
];

const PART: Shape = Typed(
    &[
        ("text", &[TYPE, Required("text", Text), CACHE_HINT]),
        ("image_url", &[TYPE, Required("image_url", Object(IMAGE)), CACHE_HINT]),
    ],
    "only `text` and `image_url` parts are allowed",
);

const IMAGE: &[Field] = &[Required("url", DataUri), Optional("detail", Text)];

const TOOL_CALL: &[Field] = &[
    Optional("id", Text),
    Optional("type", OneOf(&["function"])),
    Required("function", Object(FUNCTION_CALL)),
    Optional("extra_content", Opaque),
    SIGNATURES,
    Dropped(&["index"]),
];

const FUNCTION_CALL: &[Field] = &[
    Required("name", Text),
    Optional("arguments", Text),
    Dropped(&["parsed_arguments", "provider_specific_fields"]),
];

const TOOL: &[Field] = &[TYPE, Required("function", Object(FUNCTION)), CACHE_HINT];

const FUNCTION: &[Field] = &[
    Required("name", Text),
    Optional("description", Text),
    Optional("parameters", Schema),
    Optional("strict", Flag),
];

const TOOL_CHOICE: &[Field] = &[TYPE, Required("function", Object(&[Required("name", Text)]))];

const RESPONSE_FORMAT: Shape = Typed(
    &[
        ("text", &[TYPE]),
        ("json_object", &[TYPE]),
        ("json_schema", &[TYPE, Required("json_schema", Object(NAMED_SCHEMA))]),
    ],
    "the formats are `text`, `json_object` and `json_schema`",
);

const NAMED_SCHEMA: &[Field] = &[
    Optional("name", Text),
    Optional("description", Text),
    Optional("schema", Schema),
    Optional("strict", Flag),
];

const STREAM_OPTIONS: &[Field] =
    &[Optional("include_usage", Flag), Dropped(&["include_obfuscation"])];
