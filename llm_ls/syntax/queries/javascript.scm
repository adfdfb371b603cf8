; inherits: ecmascript jsx
(field_definition property: [(property_identifier) (private_property_identifier)] @member.define)
(field_definition property: (_) @function value: (arrow_function parameters: (_) @parameters))
(assignment_pattern) @optional
