[(line_comment) (block_comment)] @comment
[(string_literal) (character_literal)] @string
[(if_statement consequence: (_) @body) (if_statement alternative: (_) @body) (for_statement body: (_) @body)
 (enhanced_for_statement body: (_) @body) (while_statement body: (_) @body)]

; Names. A variable and a method may share a name.
(identifier) @name
(type_identifier) @type
[(field_access object: (_) @receiver field: (identifier) @member)
 (scoped_type_identifier (_) @receiver . (type_identifier) @member)]
([(method_declaration name: (_) @name) (method_invocation name: (_) @name)] (#set! namespace "method"))
([(method_invocation object: (_) @receiver name: (_) @member)
  (method_reference . (_) @receiver (identifier) @member)] (#set! namespace "method"))
(element_value_pair key: (_) @keyword)
([(labeled_statement (identifier) @name) (break_statement (identifier) @name) (continue_statement (identifier) @name)]
  (#set! namespace "label"))
(scoped_identifier (identifier) @text)
(import_declaration (scoped_identifier name: (_) @name @import))

; Scopes
[(block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement) (switch_block)
 (switch_rule)] @scope
[(method_declaration) (constructor_declaration) (compact_constructor_declaration) (lambda_expression)] @scope.function
[(class_declaration name: (_) @scope.name) (interface_declaration name: (_) @scope.name)
 (enum_declaration name: (_) @scope.name) (record_declaration name: (_) @scope.name)] @scope.type
(object_creation_expression type: (_) @scope.name (class_body) @scope.type)
(enum_constant body: (_) @scope.type)
(labeled_statement (identifier) @define) @scope
[(enhanced_for_statement value: (_) @outer) (try_with_resources_statement [(catch_clause) (finally_clause)] @outer)]

; Definitions. A pattern's variable lasts until the block ends or the name is declared again.
[(class_declaration name: (_) @type @outer @define) (interface_declaration name: (_) @type @outer @define)
 (enum_declaration name: (_) @type @outer @define) (record_declaration name: (_) @type @outer @define)]
(method_declaration name: (_) @outer @define)
[(variable_declarator name: (_) @define) (formal_parameter name: (_) @define) (catch_formal_parameter name: (_) @define)
 (enhanced_for_statement name: (_) @define) (resource name: (_) @define) (enum_constant name: (_) @define)
 (lambda_expression parameters: [(identifier) (inferred_parameters)] @define) (type_parameter (type_identifier) @define)]
([(local_variable_declaration declarator: (_ name: (_) @define @after)) (instanceof_expression name: (_) @define @after)
  (type_pattern (identifier) @define @after) (record_pattern_component (identifier) @define @after)] (#set! shadows))

; Calls
(method_invocation name: (_) @call arguments: (_) @arguments)
(object_creation_expression type: [(type_identifier) @call (generic_type (type_identifier) @call)]
  arguments: (_) @arguments)
[(method_declaration name: (_) @function parameters: (_) @parameters)
 (record_declaration name: (_) @function parameters: (_) @parameters)
 (constructor_declaration name: (_) @function @constructor parameters: (_) @parameters)]
(spread_parameter) @splat
