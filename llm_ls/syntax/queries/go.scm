(comment) @comment
[(interpreted_string_literal) (raw_string_literal) (rune_literal)] @string

; Names. A key is a field's name, unless the literal is plainly a map or a list.
(identifier) @name
[(type_identifier) (package_identifier)] @type
(package_clause (_) @text)
(selector_expression operand: (_) @receiver field: (_) @member)
(qualified_type package: (_) @receiver name: (_) @member)
; `handlers[i](c)` reads as a generic type or function.
[(type_conversion_expression
   type: (generic_type type: [(type_identifier) @name (qualified_type package: (_) @name)]))
 (type_conversion_expression
   type: (generic_type (type_arguments . (type_elem [(type_identifier) @name (qualified_type package: (_) @name)]) .)))
 (call_expression (type_arguments . (type_elem [(type_identifier) @name (qualified_type package: (_) @name)]) .))]
(keyed_element key: (literal_element (identifier) @member))
(composite_literal type: (_) @receiver body: (literal_value (keyed_element key: (literal_element (identifier) @member))))
(composite_literal type: [(map_type) (slice_type) (array_type) (implicit_length_array_type)]
  body: (literal_value (keyed_element key: (literal_element (identifier) @name))))
(composite_literal type: [(map_type value: (map_type)) (slice_type element: (map_type))]
  body: (literal_value [(literal_element (literal_value (keyed_element key: (literal_element (identifier) @name))))
                        (keyed_element value: (literal_element
                          (literal_value (keyed_element key: (literal_element (identifier) @name)))))]))
[(field_declaration name: (_) @member.define) (method_elem name: (_) @member.define)]
(method_declaration
  receiver: (parameter_list (parameter_declaration
    type: [(type_identifier) @receiver (pointer_type (type_identifier) @receiver)
           (generic_type type: (_) @receiver) (pointer_type (generic_type type: (_) @receiver))]))
  name: (_) @member.define)
((label_name) @name (#set! namespace "label"))

; Scopes. A function's body shares that of its parameters. An interface has no name here, since any type may fit it.
[(block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement) (expression_case)
 (type_case) (default_case) (communication_case)] @scope
[(function_declaration) (method_declaration) (func_literal) (function_type) (method_elem)] @scope.function
[(function_declaration body: (_) @outer) (method_declaration body: (_) @outer) (func_literal body: (_) @outer)]
(type_spec name: (_) @scope.name) @scope.type
(interface_type) @scope.type

; Definitions
[(function_declaration name: (_) @outer @define) (type_spec name: (_) @outer @define) (type_alias name: (_) @define)]
[(parameter_declaration name: (_) @define) (variadic_parameter_declaration name: (_) @define)]
(type_parameter_declaration name: (_) @type @define)
[(var_spec name: (identifier) @define) (const_spec name: (identifier) @define)
 (short_var_declaration left: (_) @define) (range_clause left: (_) @define ":=")
 (receive_statement left: (_) @define ":=")] @after
(type_switch_statement alias: (_) @define value: (_) @after)
((labeled_statement label: (_) @define) (#set! scope "function"))

; Imports
(import_spec name: (package_identifier) @import)

; Calls
(call_expression function: [(identifier) @call (selector_expression field: (_) @call)] arguments: (_) @arguments)
[(function_declaration name: (_) @function parameters: (_) @parameters)
 (method_declaration name: (_) @function parameters: (_) @parameters)
 (method_elem name: (_) @function parameters: (_) @parameters)]
(parameter_declaration) @group
[(variadic_argument) (variadic_parameter_declaration)] @splat

; Records
(literal_value) @record
