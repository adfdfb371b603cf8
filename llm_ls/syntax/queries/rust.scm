[(line_comment) (block_comment)] @comment
[(string_literal) (raw_string_literal) (char_literal)] @string

; Names. A field and a method may share a name.
(identifier) @name
(type_identifier) @type
[(scoped_identifier path: (identifier) @type) (scoped_type_identifier path: (identifier) @type)]
[(scoped_identifier path: (_) @receiver name: (identifier) @member)
 (scoped_type_identifier path: (_) @receiver name: (_) @member)]
((field_identifier) @member (#set! namespace "field"))
((field_expression value: (_) @receiver field: (field_identifier) @member) (#set! namespace "field"))
([(struct_expression name: (_) @receiver body: (_ (field_initializer field: (field_identifier) @member)))
  (struct_pattern type: (_) @receiver (field_pattern name: (field_identifier) @member))] (#set! namespace "field"))
((field_declaration name: (_) @member.define) (#set! namespace "field"))
[(call_expression function: (field_expression value: (_) @receiver field: (field_identifier) @member))
 (generic_function function: (field_expression value: (_) @receiver field: (field_identifier) @member))]
[(enum_variant name: (_) @member.define)
 (impl_item body: (_ [(function_item name: (_) @member.define) (const_item name: (_) @member.define)]))
 (trait_item body: (_ [(function_item name: (_) @member.define) (function_signature_item name: (_) @member.define)]))]
((shorthand_field_initializer (identifier) @name @shorthand) (#set! shorthand "{key}: {name}"))
((field_pattern name: (shorthand_field_identifier) @name @shorthand) (#set! shorthand "{key}: {name}"))
((field_pattern "ref" name: (shorthand_field_identifier) @name) @shorthand (#set! shorthand "{key}: ref {name}"))
((field_pattern (mutable_specifier) name: (shorthand_field_identifier) @name) @shorthand
  (#set! shorthand "{key}: mut {name}"))
((field_pattern "ref" (mutable_specifier) name: (shorthand_field_identifier) @name) @shorthand
  (#set! shorthand "{key}: ref mut {name}"))
((label (identifier) @name) (#set! namespace "label"))
((lifetime (identifier) @name) (#set! namespace "lifetime"))
([(macro_invocation macro: (identifier) @name) (macro_definition name: (_) @name)] (#set! namespace "macro"))
(attribute (identifier) @text)

; The grammar gives a macro's arguments only as tokens.
((token_tree (identifier) @name . "!" . (token_tree)) (#set! namespace "macro"))
(token_tree (identifier) @type . "::")
(token_tree (_) @receiver . "::" . (identifier) @member)
((token_tree (_) @receiver . "." . (identifier) @member) (#set! namespace "field"))
(token_tree (_) @receiver . "." . (identifier) @member . (token_tree))
((token_tree ["{" ","] . (identifier) @member . ":") (#set! namespace "field"))
(token_tree "," . (identifier) @keyword . "=")
(token_tree (identifier) @_type . (token_tree ["{" ","] . (identifier) @name @shorthand . ["," "}"])
  (#match? @_type "^[A-Z]") (#set! shorthand "{key}: {name}"))
((token_tree ["(" "," "="] . "|" . "&"? . (identifier) @define @after . "|") (#set! shadows))
((token_tree ["(" "," "="] . "|" . (identifier) @define . "," . (identifier) @define @after . "|") (#set! shadows))
([(macro_invocation macro: (_) @_macro (token_tree) @format)
  (token_tree (identifier) @_macro . "!" . (token_tree) @format)]
  (#match? @_macro "\\b(format(_args)?|e?print(ln)?|panic|todo|unimplemented|unreachable|anyhow|bail|trace|debug|info|warn|error)$")
  (#set! position "0"))
([(macro_invocation macro: (_) @_macro (token_tree) @format)
  (token_tree (identifier) @_macro . "!" . (token_tree) @format)]
  (#match? @_macro "\\b(write(ln)?|(debug_)?assert|ensure|log)$") (#set! position "1"))
((macro_invocation macro: (_) @_macro (token_tree) @format) (#match? @_macro "assert_(eq|ne)$") (#set! position "2"))

; Scopes
[(block) (if_expression) (while_expression) (for_expression) (loop_expression) (match_arm) (token_tree)] @scope
[(function_item) (function_signature_item) (closure_expression)] @scope.function
[(struct_item name: (_) @scope.name) (enum_item name: (_) @scope.name) (trait_item name: (_) @scope.name)
 (union_item name: (_) @scope.name) (type_item name: (_) @scope.name)
 (impl_item type: [(generic_type type: (_) @scope.name) (type_identifier) @scope.name])] @scope.type
(mod_item name: (_) @scope.name) @scope.module
[(if_expression alternative: (_) @outer) (for_expression value: (_) @outer)]

; Definitions. In a pattern, a name with a capital is a constant or a variant.
[(struct_item name: (_) @outer @define) (enum_item name: (_) @outer @define) (trait_item name: (_) @outer @define)
 (union_item name: (_) @outer @define) (type_item name: (_) @outer @define) (function_item name: (_) @outer @define)
 (function_signature_item name: (_) @outer @define) (mod_item name: (_) @type @outer @define)]
[(const_item name: (_) @define) (static_item name: (_) @define) (macro_definition name: (_) @define)
 (type_parameter name: (_) @define) (lifetime_parameter name: (_) @define) (const_parameter name: (_) @define)]
[(parameter pattern: (_) @define) (closure_parameters) @define (parameter type: (_) @use)
 (for_expression pattern: (_) @define) (match_pattern) @define (match_pattern condition: (_) @use)]
([(let_declaration pattern: (_) @define) (let_condition pattern: (_) @define)] @after (#set! shadows))
[(loop_expression (label) @define) (while_expression (label) @define) (for_expression (label) @define)
 (block (label) @define)]
([(match_pattern (identifier) @use) (or_pattern (identifier) @use) (tuple_pattern (identifier) @use)
  (tuple_struct_pattern (identifier) @use) (slice_pattern (identifier) @use) (range_pattern (identifier) @use)
  (let_condition pattern: (identifier) @use) (field_pattern pattern: (identifier) @use)] (#match? @use "^[A-Z]"))

; Imports
[(use_declaration argument: [(identifier) @name @import (scoped_identifier name: (identifier) @name @import)])
 (use_list [(identifier) @name @import (scoped_identifier name: (identifier) @name @import)])
 (use_as_clause alias: (_) @import)]

; Calls
(call_expression
  function: [(identifier) @call (field_expression field: (_) @call) (scoped_identifier name: (_) @call)
             (generic_function function: [(identifier) @call (field_expression field: (_) @call)
                                          (scoped_identifier name: (_) @call)])]
  arguments: (_) @arguments)
[(macro_invocation macro: (identifier) @call (token_tree "(") @arguments)
 (token_tree (identifier) @call . (token_tree "(") @arguments)]
[(function_item name: (_) @function parameters: (_) @parameters)
 (function_signature_item name: (_) @function parameters: (_) @parameters)]
[(self_parameter) (parameter pattern: (self))] @self

; Records
(field_initializer_list) @record
