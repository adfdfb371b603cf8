; What JavaScript and TSX share. A tag in lower case is an element, and no variable.
(jsx_text) @string
([(jsx_opening_element name: (identifier) @text) (jsx_closing_element name: (identifier) @text)
  (jsx_self_closing_element name: (identifier) @text)] (#match? @text "^[a-z]"))
(jsx_namespace_name (identifier) @text)
(jsx_element open_tag: (_ name: (_) @tag.start) close_tag: (_ name: (_) @tag.end))
