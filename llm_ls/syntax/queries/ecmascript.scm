; What JavaScript and TypeScript share.
(comment) @comment
[(string) (template_string) (regex)] @string
(template_substitution) @code
[(if_statement consequence: (_) @body) (else_clause (_) @body) (for_statement body: (_) @body)
 (for_in_statement body: (_) @body) (while_statement body: (_) @body)]

; Names
(identifier) @name
([(shorthand_property_identifier) (shorthand_property_identifier_pattern)] @name @shorthand
  (#set! shorthand "{key}: {name}"))
[(property_identifier) (private_property_identifier)] @member
(member_expression object: (_) @receiver property: (_) @member)
(method_definition name: [(property_identifier) (private_property_identifier)] @member.define)
(assignment_expression left: (member_expression object: (this) property: (_) @member.define))
((statement_identifier) @name (#set! namespace "label"))

; Scopes
[(statement_block) (for_statement) (for_in_statement) (catch_clause) (switch_body)] @scope
[(function_declaration) (generator_function_declaration) (function_expression) (generator_function)
 (arrow_function) (method_definition) (class_static_block)] @scope.function
([(class_declaration name: (_) @scope.name) (class name: (_)? @scope.name)] @scope.type (#set! class))
(object) @scope.type
(labeled_statement label: (_) @define) @scope

; Definitions
[(function_declaration name: (_) @outer @define) (generator_function_declaration name: (_) @outer @define)
 (class_declaration name: (_) @outer @define)]
[(function_expression name: (_) @define) (generator_function name: (_) @define) (class name: (_) @define)]
[(formal_parameters) @define (arrow_function parameter: (_) @define) (catch_clause parameter: (_) @define)]
(variable_declarator name: (_) @define)
((variable_declaration (variable_declarator name: (_) @define)) (#set! scope "function"))
(for_in_statement kind: ["let" "const"] left: (_) @define)
((for_in_statement kind: "var" left: (_) @define) (#set! scope "function"))
[(assignment_pattern right: (_) @use) (object_assignment_pattern right: (_) @use) (computed_property_name) @use]

; Imports
(import_clause) @import
(variable_declarator name: (_) @import value: (call_expression function: (identifier) @_require)
  (#eq? @_require "require"))
(import_specifier name: (identifier) @imported alias: (_))
(export_statement (export_clause (export_specifier name: (identifier) @imported)) source: (_))
[(export_specifier alias: (_) @text) (namespace_export (_) @text)]

; Calls
(call_expression function: [(identifier) @call (member_expression property: (_) @call)
                            (await_expression [(identifier) @call (member_expression property: (_) @call)])]
  arguments: (arguments) @arguments)
(new_expression constructor: [(identifier) @call (member_expression property: (_) @call)] arguments: (_) @arguments)
[(function_declaration name: (_) @function parameters: (_) @parameters)
 (generator_function_declaration name: (_) @function parameters: (_) @parameters)
 (method_definition name: (_) @function parameters: (_) @parameters)
 (variable_declarator name: (identifier) @function
   value: [(arrow_function parameters: (_) @parameters) (function_expression parameters: (_) @parameters)])]
((method_definition name: (_) @constructor) (#eq? @constructor "constructor"))
[(spread_element) (rest_pattern)] @splat

; Records
(object) @record
(object_pattern) @record.pattern

; In CommonJS, the name that a file exports is that of its variable.
(assignment_expression left: (member_expression) @_exports right: (object (shorthand_property_identifier) @name)
  (#eq? @_exports "module.exports"))
(assignment_expression left: (member_expression) @_exports right: (object (pair key: (_) @name value: (_) @_value))
  (#eq? @_exports "module.exports") (#eq? @name @_value))
(assignment_expression left: (member_expression object: (_) @_exports property: (_) @name) right: (identifier) @_value
  (#match? @_exports "^(module[.])?exports$") (#eq? @name @_value))
