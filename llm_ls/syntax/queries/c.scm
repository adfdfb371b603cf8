(comment) @comment
[(string_literal) (char_literal) (system_lib_string)] @string
[(if_statement consequence: (_) @body) (else_clause (_) @body) (for_statement body: (_) @body)
 (while_statement body: (_) @body)]

; Names
(identifier) @name
(type_identifier) @type
(field_identifier) @name
(field_expression argument: (_) @receiver field: (field_identifier) @member)
(field_designator (_) @member)
((statement_identifier) @name (#set! namespace "label"))
(preproc_arg) @words

; Scopes. A prototype's parameters have their own, and a definition's share the function's.
[(compound_statement) (for_statement) (parameter_list) (preproc_function_def)] @scope
(function_definition) @scope.function
[(struct_specifier name: (_)? @scope.name body: (_) @scope.type)
 (union_specifier name: (_)? @scope.name body: (_) @scope.type)]
(function_definition declarator: [(function_declarator declarator: (_) @outer parameters: (_) @outer)
                                  (_ (function_declarator declarator: (_) @outer parameters: (_) @outer))
                                  (_ (_ (function_declarator declarator: (_) @outer parameters: (_) @outer)))])

; Definitions
[(function_definition declarator: (_) @define) (parameter_declaration declarator: (_) @define)
 (field_declaration declarator: (_) @define) (enumerator name: (_) @define) (preproc_params) @define
 (type_definition declarator: [(type_identifier) @define (pointer_declarator declarator: (_) @define)])
 (struct_specifier name: (_) @define body: (_)) (union_specifier name: (_) @define body: (_))
 (enum_specifier name: (_) @define body: (_))]
[(preproc_def name: (_) @type @define) (preproc_function_def name: (_) @outer @define)]
(declaration type: (_) @after declarator: (_) @define)
[(init_declarator value: (_) @use) (array_declarator size: (_) @use) (parameter_list) @use]
((labeled_statement label: (_) @define) (#set! scope "function"))

; Calls
(call_expression function: [(identifier) @call (field_expression field: (_) @call)] arguments: (_) @arguments)
(function_declarator declarator: [(identifier) (field_identifier)] @function parameters: (_) @parameters)
(preproc_function_def name: (_) @function parameters: (_) @parameters)
((parameter_declaration) @skip (#eq? @skip "void"))
