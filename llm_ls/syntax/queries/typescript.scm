; inherits: ecmascript

; Names
(type_identifier) @type
(nested_type_identifier module: (_) @receiver name: (_) @member)
(nested_type_identifier module: (identifier) @type)
[(public_field_definition name: [(property_identifier) (private_property_identifier)] @member.define)
 (property_signature name: (property_identifier) @member.define)
 (method_signature name: (property_identifier) @member.define)
 (abstract_method_signature name: (property_identifier) @member.define)]
[(enum_body name: (property_identifier) @name @define) (enum_assignment name: (property_identifier) @name @define)]
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name.member)
(tuple_type [(required_parameter name: [(identifier) @text (rest_pattern (_) @text)])
             (optional_parameter name: (identifier) @text)])

; Scopes
[(function_signature) (method_signature) (abstract_method_signature) (call_signature) (construct_signature)
 (function_type) (constructor_type)] @scope.function
[(index_signature) (conditional_type)] @scope
[(abstract_class_declaration name: (_) @scope.name) (interface_declaration name: (_) @scope.name)
 (type_alias_declaration name: (_) @scope.name) (enum_declaration name: (_) @scope.name)] @scope.type
(internal_module name: (_) @scope.name body: (_) @outer) @scope.module

; Definitions
[(abstract_class_declaration name: (_) @outer @define) (interface_declaration name: (_) @outer @define)
 (type_alias_declaration name: (_) @outer @define) (function_signature name: (_) @outer @define)]
[(enum_declaration name: (_) @type @outer @define) (internal_module name: (identifier) @type @outer @define)]
[(type_parameter name: (_) @define) (mapped_type_clause name: (_) @define) (index_signature name: (_) @define)]
((infer_type . (_) @define) (#set! scope "block"))
[(type_annotation) @use (decorator) @use (required_parameter value: (_) @use) (optional_parameter value: (_) @use)]

; Calls
[(function_signature name: (_) @function parameters: (_) @parameters)
 (method_signature name: (_) @function parameters: (_) @parameters)
 (abstract_method_signature name: (_) @function parameters: (_) @parameters)
 (public_field_definition name: (_) @function value: (arrow_function parameters: (_) @parameters))]
[(optional_parameter) (required_parameter value: (_))] @optional
(required_parameter pattern: (this)) @self
