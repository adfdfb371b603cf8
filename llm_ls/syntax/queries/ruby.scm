(comment) @comment
[(string) (heredoc_body) (regex) (string_array) (subshell)] @string
(interpolation) @code

; Names. A bare name that is no variable calls a method.
(identifier) @name
((constant) @name (#set! namespace "constant"))
((global_variable) @name (#set! namespace "global"))
([(instance_variable) (class_variable)] @member (#set! self))
(assignment left: [(instance_variable) (class_variable)] @member.define)
((call method: (identifier) @member) (#set! self))
(call receiver: (_) @receiver method: (identifier) @member)
((scope_resolution scope: (_) @receiver name: (_) @member) (#set! namespace "constant"))
[(method name: (identifier) @member.define) (singleton_method name: (identifier) @member.define)]
(argument_list (pair key: (hash_key_symbol) @keyword))
([(pair key: (hash_key_symbol) @name !value) (keyword_pattern key: (hash_key_symbol) @name !value)] @shorthand
  (#set! shorthand "{key}: {name}"))

; Scopes. Only a block sees the variables around it.
([(method) (singleton_method)] @scope.function (#set! hides "value"))
([(class name: (_) @scope.name) (module name: (_) @scope.name)] @scope.type (#set! hides "value") (#set! class))
[(block) (do_block) (lambda)] @scope.function
(lambda body: (_) @outer)

; Definitions
[(class name: (constant) @outer @define) (module name: (constant) @outer @define)]
[(method_parameters) (block_parameters) (lambda_parameters)] @define
[(assignment left: (_) @assign) (operator_assignment left: (_) @assign) (for pattern: (_) @assign)
 (exception_variable) @assign (in_clause pattern: (_) @assign) (match_pattern pattern: (_) @assign)]
((assignment left: (global_variable) @assign) (#set! scope "file"))
[(optional_parameter value: (_) @use) (keyword_parameter value: (_) @use) (call) @use (element_reference) @use
 (variable_reference_pattern) @use (scope_resolution) @use]

; Calls
(call method: (identifier) @call arguments: (_) @arguments)
((call receiver: (constant) @call method: (identifier) @_new arguments: (_) @arguments) (#eq? @_new "new"))
[(method name: (_) @function parameters: (_) @parameters)
 (singleton_method name: (_) @function parameters: (_) @parameters)]
((method name: (_) @constructor) (#eq? @constructor "initialize"))
[(optional_parameter) (keyword_parameter value: (_))] @optional
(keyword_parameter) @named
[(splat_argument) (hash_splat_argument) (splat_parameter) (hash_splat_parameter)] @splat
[(block_argument) (block_parameter)] @skip
