//! The weights that Gittensor publishes, from the heaviest down. What is not here weighs nothing.

type Table = &'static [(f64, &'static str)];

/// Each node of these kinds counts, whatever it holds.
pub const STRUCTURE: Table = &[
    (2.5, "class_declaration class_definition"),
    (2.0, "function_declaration function_definition method_declaration method_definition"),
    (1.75, "impl_item interface_declaration struct_definition"),
    (1.5, "async_function_definition enum_definition trait_definition"),
    (0.75, "arrow_function"),
    (0.55, "call_expression"),
    (0.5, "anon_fn_lit anonymous_function for_statement lambda_expression"),
    (
        0.4,
        "call decorator for_in_statement foreach_statement loop_expression new_expression \
         switch_statement while_statement",
    ),
    (0.35, "do_statement if_statement return_statement"),
    (0.3, "await_expression match_expression with_statement yield_expression yield_statement"),
    (0.25, "assert_statement attribute case_clause"),
    (
        0.2,
        "assignment assignment_expression augmented_assignment const_declaration elif_clause \
         else_clause finally_clause let_declaration lexical_declaration variable_declaration",
    ),
    (0.15, "catch_clause except_clause list_lit map_lit"),
    (0.1, "raise_statement throw_statement try_statement vec_lit"),
    (0.05, "kwd_lit sym_lit"),
];

/// A childless node of these kinds counts, and its text tells it from others.
pub const LEAVES: Table = &[
    (0.2, "assignment_operator super"),
    (
        0.15,
        "comparison_operator self shorthand_property_identifier \
         shorthand_property_identifier_pattern this type_identifier",
    ),
    (0.1, "binary_operator boolean false nil nil_lit none null operator true unary_operator"),
    (0.07, "field_identifier identifier kwd_name property_identifier sym_name template_string"),
    (0.05, "string_literal sym_ns"),
    (
        0.03,
        "float float_literal integer integer_literal num_lit number raw_string_literal \
         str_lit string",
    ),
    (0.02, "string_content"),
];

/// The extensions of code, as `extension:grammar` where the two differ.
pub const CODE: Table = &[
    (2.0, "c cc:cpp cpp cs:csharp cu:cuda cxx:cpp go java rs:rust"),
    (1.8, "cuh:cuda h:c hh:cpp hpp:cpp hxx:cpp"),
    (
        1.75,
        "d elm f03:fortran f90:fortran f95:fortran hs:haskell ino:cpp kt:kotlin kts:kotlin \
         lhs:haskell ml:ocaml mli:ocaml mm:objc purs:purescript sv:verilog vhd:vhdl vhdl",
    ),
    (1.6, "bash fish ps1:powershell sh:bash zsh:bash"),
    (
        1.5,
        "asm clj:clojure cljc:clojure cljs:clojure cmake erl:erlang ex:elixir exs:elixir \
         gd:gdscript gleam glsl hlsl lua pas:pascal pp:pascal py:python pyi:python r rb:ruby \
         rkt:racket scm:scheme sol:solidity sql svelte swift tcl v wgsl",
    ),
    (1.25, "astro heex m:objc php prisma s:asm tsx vue"),
    (1.2, "cts:typescript jsx:javascript mts:typescript scala ts:typescript"),
    (1.15, "cjs:javascript js:javascript mjs:javascript"),
    (
        1.0,
        "cairo dart dockerfile gradle:groovy groovy hcl jl:julia makefile:make mk:make nix \
         pl:perl pm:perl proto scss tf:hcl vim zig",
    ),
    (0.95, "css less:css"),
    (0.75, "htm:html html"),
];

/// The extensions of prose and data, with the weight of a changed line.
pub const PLAIN: Table = &[
    (1.0, "yaml yml"),
    (0.5, "cfg conf config ini plist properties toml"),
    (0.35, "erb"),
    (0.2, "xml"),
    (0.1, "csv json jsonc rst tex tsv"),
    (0.08, "adoc asciidoc markdown md mdx text txt"),
];
