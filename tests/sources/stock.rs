//! A small stock list, for the tests to cut at random places.

use std::collections::HashMap;
use std::fmt;

#[derive(Debug, Clone, PartialEq)]
pub struct Item<'a> {
    name: &'a str,
    price: f64,
    tags: Vec<Option<char>>,
}

impl<'a> fmt::Display for Item<'a> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:.2})", self.name, self.price / 2.0)
    }
}

/// Reads `name=price` pairs. It doesn't mind spaces (or tabs).
pub fn parse<'a>(
    lines: impl Iterator<Item = &'a str>,
    limit: usize,
) -> Result<HashMap<&'a str, Item<'a>>, String> {
    let mut items = HashMap::new();
    for line in lines.take(limit).filter(|line| !line.starts_with(['#', '('])) {
        let (name, price) = line
            .split_once('=')
            .ok_or_else(|| format!(r#"no "=" in {line:?}"#))?;
        match price.trim().parse::<f64>() {
            Ok(price) if price >= 0.0 => {
                items.insert(name, Item { name, price, tags: vec![Some('#'), None] });
            }
            _ => return Err("bad price :(".to_string()),
        }
    }
    Ok(items)
}
