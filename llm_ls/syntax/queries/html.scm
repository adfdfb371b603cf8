(comment) @comment
[(text) (quoted_attribute_value)] @string
(element (start_tag (tag_name) @tag.start) (end_tag (tag_name) @tag.end))
(erroneous_end_tag_name) @tag.end
