(comment) @comment
[(string) (encapsed_string) (heredoc) (nowdoc)] @string
[(if_statement body: (_) @body) (else_clause body: (_) @body) (foreach_statement body: (_) @body)
 (while_statement body: (_) @body)]

; Names. Variables and properties are apart from functions, methods, classes and constants.
((name) @name (#set! namespace "symbol"))
[(variable_name (name) @name) (dynamic_variable_name (name) @name)]
[(member_access_expression object: (_) @receiver name: (name) @member)
 (nullsafe_member_access_expression object: (_) @receiver name: (name) @member)
 (scoped_property_access_expression scope: (_) @receiver name: (variable_name (name) @member))]
([(member_call_expression object: (_) @receiver name: (name) @member)
  (nullsafe_member_call_expression object: (_) @receiver name: (name) @member)
  (scoped_call_expression scope: (_) @receiver name: (name) @member)
  (class_constant_access_expression . (_) @receiver (name) @member)] (#set! namespace "symbol"))
(property_element name: (variable_name (name) @member.define))
([(method_declaration name: (_) @member.define) (enum_case name: (_) @member.define)
  (declaration_list (const_declaration (const_element . (name) @member.define)))] (#set! namespace "symbol"))
(property_promotion_parameter name: (variable_name (name) @name.member))
(argument name: (_) @keyword)
(namespace_name (name) @text)
([(named_label_statement (name) @name) (goto_statement (name) @name)] (#set! namespace "label"))

; Scopes. Only an arrow function sees the variables around it.
([(function_definition) (method_declaration) (anonymous_function)] @scope.function (#set! hides "value"))
(arrow_function) @scope.function
[(class_declaration name: (_) @scope.name) (interface_declaration name: (_) @scope.name)
 (trait_declaration name: (_) @scope.name) (enum_declaration name: (_) @scope.name)] @scope.type

; Definitions
[(function_definition name: (_) @outer @define) (class_declaration name: (_) @outer @define)
 (interface_declaration name: (_) @outer @define) (trait_declaration name: (_) @outer @define)
 (enum_declaration name: (_) @outer @define)]
[(simple_parameter name: (_) @define) (variadic_parameter name: (_) @define)
 (property_promotion_parameter name: (_) @define) (static_variable_declaration name: (_) @define)
 (catch_clause name: (_) @define) (named_label_statement (name) @define) (const_element . (name) @define)]
[(assignment_expression left: [(variable_name) (list_literal)] @define)
 (reference_assignment_expression left: (variable_name) @define)
 (foreach_statement "as" . (_) @define)]
[(member_access_expression) (subscript_expression)] @use
((global_declaration) @link (#set! scope "file"))
(anonymous_function_use_clause) @link
(namespace_use_clause) @import

; Calls
[(function_call_expression function: [(name) @call (qualified_name (name) @call)] arguments: (_) @arguments)
 (member_call_expression name: (name) @call arguments: (_) @arguments)
 (nullsafe_member_call_expression name: (name) @call arguments: (_) @arguments)
 (scoped_call_expression name: (name) @call arguments: (_) @arguments)
 (object_creation_expression (name) @call (arguments) @arguments)]
[(function_definition name: (_) @function parameters: (_) @parameters)
 (method_declaration name: (_) @function parameters: (_) @parameters)]
((method_declaration name: (_) @constructor) (#eq? @constructor "__construct"))
[(simple_parameter default_value: (_)) (property_promotion_parameter default_value: (_))] @optional
[(variadic_parameter) (variadic_unpacking)] @splat
