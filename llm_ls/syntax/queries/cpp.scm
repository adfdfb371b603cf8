; inherits: c
(raw_string_literal) @string
(for_range_loop body: (_) @body)

; Names
(namespace_identifier) @type
(qualified_identifier scope: (_) @receiver
  name: [(identifier) @member (type_identifier) @member (template_function name: (_) @member)])
(function_declarator declarator: (qualified_identifier scope: (_) @receiver name: (identifier) @member.define))
(field_expression argument: (_) @receiver field: (template_method name: (_) @member))
((field_initializer (field_identifier) @member) (#set! self))
; A template's argument may be a constant.
(template_argument_list (type_descriptor . (type_identifier) @name .))
; In a function, `Lock lock(mutex);` makes an object, though it reads as a prototype.
(compound_statement (declaration declarator: (function_declarator
  parameters: (parameter_list (parameter_declaration type: (type_identifier) @name !declarator)))))

; Scopes
[(for_range_loop) (if_statement) (while_statement) (switch_statement) (catch_clause)] @scope
(lambda_expression) @scope.function
(class_specifier name: (_)? @scope.name body: (_) @scope.type)
(function_definition declarator: [(function_declarator declarator: (qualified_identifier scope: (_) @scope.name))
                                  (_ (function_declarator declarator: (qualified_identifier scope: (_) @scope.name)))]
  body: (_) @scope.type)
[(for_range_loop right: (_) @outer) (catch_clause parameters: (_) @outer)
 (lambda_expression declarator: (_ parameters: (_) @outer))]

; Definitions. A template's parameters last until the next template declares them again.
[(class_specifier name: (_) @define body: (_)) (alias_declaration name: (_) @define)
 (namespace_definition name: (_) @define) (for_range_loop declarator: (_) @define)
 (optional_parameter_declaration declarator: (_) @define)]
(lambda_capture_initializer left: (_) @define) @after
([(type_parameter_declaration (type_identifier) @define @after)
  (optional_type_parameter_declaration name: (_) @define @after)] (#set! shadows))
(field_declaration_list [(function_definition !type declarator: (_ declarator: (_) @type @use @constructor))
                         (declaration !type declarator: (_ declarator: (_) @type @use @constructor))])
(destructor_name (_) @type @use)

; Calls
(call_expression
  function: [(qualified_identifier name: [(identifier) @call (template_function name: (_) @call)])
             (template_function name: (_) @call)]
  arguments: (_) @arguments)
(new_expression type: (type_identifier) @call arguments: (argument_list) @arguments)
(function_declarator declarator: (qualified_identifier name: (identifier) @function) parameters: (_) @parameters)
(optional_parameter_declaration) @optional
[(parameter_pack_expansion) (variadic_parameter_declaration)] @splat
