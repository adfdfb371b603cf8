(comment) @comment
(string) @string
(interpolation) @code
(block) @body
(expression_statement . (string) @docstring .)

; Names
(identifier) @name
(attribute object: (_) @receiver attribute: (identifier) @member)
(member_type (_) @receiver (identifier) @member)
(keyword_argument name: (identifier) @keyword)
(keyword_pattern . (identifier) @member)
(dotted_name (identifier) @receiver . (identifier) @member)
(assignment left: (attribute object: (identifier) @_self attribute: (identifier) @member.define)
  (#eq? @_self "self"))
(function_definition name: (_) @name.member parameters: (_ . (identifier) @_self) (#eq? @_self "self"))
(assignment left: (identifier) @_all right: (_ (string (string_content) @name)) (#eq? @_all "__all__"))
(type (string (string_content) @words))

; Scopes. Type parameters have a scope of their own, around that of their function or class.
[(function_definition type_parameters: (_)) (class_definition type_parameters: (_)) (type_alias_statement)] @scope
[(function_definition) (lambda)] @scope.function
((class_definition name: (_) @scope.name) @scope.type (#set! private))
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope
[(function_definition name: (_) @outer @define) (class_definition name: (_) @outer @define)]
[(function_definition name: (_) @outer type_parameters: (_) @outer @define)
 (class_definition name: (_) @outer type_parameters: (_) @outer @define)]
(type_alias_statement left: (type [(identifier) @outer @define
                                   (generic_type (identifier) @outer @define (type_parameter) @define)]))
(constrained_type (_) (_) @use)

; Defaults, annotations, bases and a comprehension's first iterable are evaluated outside.
(function_definition return_type: (_) @outer)
(class_definition superclasses: (_) @outer)
(default_parameter value: (_) @outer @use)
(typed_parameter type: (_) @outer @use)
(typed_default_parameter type: (_) @outer @use value: (_) @outer @use)
[(list_comprehension body: (_) . (comment)* . (for_in_clause right: (_) @outer))
 (set_comprehension body: (_) . (comment)* . (for_in_clause right: (_) @outer))
 (dictionary_comprehension body: (_) . (comment)* . (for_in_clause right: (_) @outer))
 (generator_expression body: (_) . (comment)* . (for_in_clause right: (_) @outer))]

; Definitions
[(parameters) (lambda_parameters) (as_pattern_target)] @define
[(assignment left: (_) @define) (for_statement left: (_) @define) (for_in_clause left: (_) @define)]
(class_definition body: (block (expression_statement (assignment left: (identifier) @define) @after)))
((named_expression name: (_) @define) (#set! scope "function"))
[(attribute) (subscript)] @use
(case_pattern) @define
[(class_pattern . (dotted_name) @use) (dotted_name (_) (_)) @use]
((global_statement) @link (#set! scope "file"))
(nonlocal_statement) @link

; Imports
[(import_statement name: (dotted_name . (identifier) @import))
 (import_from_statement name: (dotted_name (identifier) @import))
 (aliased_import alias: (identifier) @import)]
[(import_from_statement module_name: (dotted_name (identifier) @text))
 (relative_import (dotted_name (identifier) @text))
 (import_statement name: (dotted_name (identifier) (identifier) @text))]
(aliased_import name: (dotted_name (identifier) @imported))

; Calls
(call function: [(identifier) @call (attribute attribute: (_) @call)] arguments: (argument_list) @arguments)
(function_definition name: (_) @function parameters: (_) @parameters)
((function_definition name: (_) @constructor) (#eq? @constructor "__init__"))
((parameters . (_) @self) (#match? @self "^(self|cls)\\b"))
[(default_parameter) (typed_default_parameter)] @optional
[(list_splat) (dictionary_splat) (list_splat_pattern) (dictionary_splat_pattern) (keyword_separator)] @splat
(positional_separator) @skip
