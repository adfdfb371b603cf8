(comment) @comment
(string) @string

; Names
(identifier) @name
[(dot_index_expression table: (_) @receiver field: (_) @member)
 (method_index_expression table: (_) @receiver method: (_) @member)]
(field name: (identifier) @member)
(field "[" name: (identifier) @name)
(function_declaration name: [(dot_index_expression table: (_) @receiver field: (_) @member.define)
                             (method_index_expression table: (_) @receiver method: (_) @member.define)])
(attribute (_) @text)
([(label_statement (_) @name) (goto_statement (_) @name)] (#set! namespace "label"))

; Scopes. The condition after `until` sees the variables of the loop's body.
[(block) (for_statement) (repeat_statement)] @scope
[(function_declaration) (function_definition)] @scope.function
[(repeat_statement body: (_) @outer) (function_declaration name: (_) @outer)]

; Definitions. A name that is assigned but not declared is global.
[(parameters) @define (label_statement (_) @define)]
([(assignment_statement (variable_list name: (identifier) @assign)) (function_declaration name: (identifier) @assign)]
  (#set! scope "file"))
([(variable_declaration [(variable_list name: (_) @define) (assignment_statement (variable_list name: (_) @define))])
  (for_numeric_clause name: (_) @define) (for_generic_clause (variable_list name: (_) @define))] @after (#set! shadows))
((function_declaration "local" @after name: (_) @define) (#set! shadows))
((variable_declaration (assignment_statement (variable_list . name: (_) @import)
                                             (expression_list . (function_call name: (identifier) @_require)))) @after
  (#eq? @_require "require") (#set! shadows))

; Calls
(function_call
  name: [(identifier) @call (dot_index_expression field: (_) @call) (method_index_expression method: (_) @call)]
  arguments: (arguments "(") @arguments)
(function_declaration
  name: [(identifier) @function (dot_index_expression field: (_) @function)
         (method_index_expression method: (_) @function)]
  parameters: (_) @parameters)
(assignment_statement (variable_list . [(identifier) @function (dot_index_expression field: (_) @function)])
                      (expression_list . (function_definition parameters: (_) @parameters)))
(function_declaration name: (dot_index_expression) parameters: (_ . (identifier) @self) (#eq? @self "self"))
(vararg_expression) @splat
