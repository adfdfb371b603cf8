(comment) @comment
[(string) (raw_string) (ansi_c_string) (heredoc_body)] @string
(command_substitution) @code

; Names. A bare word is a variable only in arithmetic, and where a builtin takes a variable's name.
(variable_name) @name
([(command_name (word) @name) (function_definition name: (_) @name)] (#set! namespace "command"))
(command (variable_assignment name: (_) @text))
([(subscript index: (word) @name) (postfix_expression (word) @name)
  (c_style_for_statement [(binary_expression (word) @name) (unary_expression (word) @name)
                          (variable_assignment value: (word) @name)])] (#match? @name "^[A-Za-z_]\\w*$"))
((unary_expression (test_operator) @_test (word) @name) (#eq? @_test "-v"))
((command name: (_) @_builtin argument: (word) @name @assign)
  (#any-of? @_builtin "read" "mapfile" "readarray" "getopts") (#match? @name "^[A-Za-z_]\\w*$") (#set! scope "file"))

; Scopes and definitions. A variable is global unless a function declares it.
(function_definition name: (_) @outer @define) @scope.function
([(variable_assignment name: (variable_name) @assign) (for_statement variable: (_) @assign)] (#set! scope "file"))
(declaration_command ["local" "declare" "typeset"]
  [(variable_name) @define @after (variable_assignment name: (variable_name) @define) @after])
