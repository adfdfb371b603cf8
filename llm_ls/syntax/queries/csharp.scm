(comment) @comment
[(string_literal) (verbatim_string_literal) (raw_string_literal) (character_literal)
 (interpolated_string_expression)] @string
(interpolation) @code
[(if_statement consequence: (_) @body) (if_statement alternative: (_) @body) (for_statement body: (_) @body)
 (foreach_statement body: (_) @body) (while_statement body: (_) @body)]

; Names. A property often has the name of its type.
(identifier) @name
[(variable_declaration type: (identifier) @type) (property_declaration type: (identifier) @type)
 (parameter type: (identifier) @type) (method_declaration returns: (identifier) @type)
 (object_creation_expression type: (identifier) @type) (nullable_type type: (identifier) @type)
 (array_type type: (identifier) @type) (type_argument_list (identifier) @type) (base_list (identifier) @type)]
[(member_access_expression expression: _ @receiver name: [(identifier) @member (generic_name (identifier) @member)])
 (member_binding_expression name: (identifier) @member)
 (qualified_name qualifier: (_) @receiver name: (identifier) @member)]
[(initializer_expression (assignment_expression left: (identifier) @member)) (with_initializer . (identifier) @member)
 (subpattern . (identifier) @member . ":")]
(object_creation_expression type: (_) @receiver
  initializer: (initializer_expression (assignment_expression left: (identifier) @member)))
(anonymous_object_creation_expression (identifier) @text . "=")
((anonymous_object_creation_expression ["{" ","] . (identifier) @name @shorthand . ["," "}"])
  (#set! shorthand "{key} = {name}"))
[(argument name: (_) @keyword) (attribute_argument name: (_) @keyword) (tuple_element name: (_) @text)]
([(labeled_statement . (identifier) @name) (goto_statement (identifier) @name)] (#set! namespace "label"))

; Scopes
[(block) (for_statement) (foreach_statement) (while_statement) (using_statement) (catch_clause) (switch_body)
 (switch_expression_arm) (query_expression)] @scope
[(method_declaration) (constructor_declaration) (local_function_statement) (lambda_expression)
 (anonymous_method_expression) (operator_declaration) (conversion_operator_declaration) (indexer_declaration)
 (delegate_declaration) (accessor_declaration) (arrow_expression_clause)] @scope.function
[(class_declaration name: (_) @scope.name) (struct_declaration name: (_) @scope.name)
 (interface_declaration name: (_) @scope.name) (record_declaration name: (_) @scope.name)
 (enum_declaration name: (_) @scope.name)] @scope.type
(foreach_statement right: (_) @outer)

; Definitions. A pattern's variable lasts until the block ends or the name is declared again.
[(class_declaration name: (_) @type @outer @define) (struct_declaration name: (_) @type @outer @define)
 (interface_declaration name: (_) @type @outer @define) (record_declaration name: (_) @type @outer @define)
 (enum_declaration name: (_) @type @outer @define) (delegate_declaration name: (_) @type @outer @define)]
[(method_declaration name: (_) @outer @define) (local_function_statement name: (_) @outer @define)]
(type_parameter name: (_) @type @define)
(implicit_parameter) @name @define
[(variable_declarator name: (_) @define) (parameter name: (_) @define)
 (parameter_list name: (_) @define) (property_declaration name: (_) @define) (enum_member_declaration name: (_) @define)
 (foreach_statement left: (_) @define) (catch_declaration name: (_) @define) (from_clause name: (_) @define)
 (let_clause name: (_) @define)]
([(declaration_expression name: (_) @define @after) (declaration_pattern name: (_) @define @after)
  (recursive_pattern name: (_) @define @after) (parenthesized_variable_designation name: (_) @define @after)]
  (#set! shadows))
((labeled_statement . (identifier) @define) (#set! scope "function"))

; Calls
(invocation_expression
  function: [(identifier) @call (generic_name (identifier) @call)
             (member_access_expression name: [(identifier) @call (generic_name (identifier) @call)])
             (conditional_access_expression (member_binding_expression name: (_) @call))]
  arguments: (_) @arguments)
(object_creation_expression type: [(identifier) @call (generic_name (identifier) @call)] arguments: (_) @arguments)
[(method_declaration name: (_) @function parameters: (_) @parameters)
 (local_function_statement name: (_) @function parameters: (_) @parameters)
 (record_declaration name: (_) @function (parameter_list) @parameters)
 (class_declaration name: (_) @function (parameter_list) @parameters)
 (constructor_declaration name: (_) @function @constructor parameters: (_) @parameters)]
(parameter "=") @optional
(parameter_list "params" @splat)
((parameter (modifier) @_modifier) @self (#eq? @_modifier "this"))
