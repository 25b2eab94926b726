//! Reads arguments as models really write them: `""` for what they leave out, and one type for another.

use serde_json::Value;

/// Makes `value` fit `schema` where that is not in doubt. What is left is for the parser to refuse.
pub(super) fn conform(value: &mut Value, schema: &Value) {
    let kind = schema["type"].as_str().unwrap_or_default();
    let written = value.as_str().filter(|_| kind != "string").and_then(|text| match kind {
        "boolean" => serde_json::from_str::<Value>(&text.to_lowercase()).ok(),
        _ => serde_json::from_str(text)
            .ok()
            .filter(|read: &Value| kind != "array" || read.is_array() || read.is_object()),
    });
    if let Some(written) = written.filter(|_| !kind.is_empty()) {
        *value = written;
    }
    match (kind, &mut *value) {
        ("object", Value::Object(fields)) => {
            let is_required = |key: &str| schema["required"].as_array().is_some_and(|keys| keys.contains(&key.into()));
            fields.retain(|key, field| !field.is_null() && (is_required(key) || !is_blank(field)));
            fields.iter_mut().for_each(|(key, field)| conform(field, &schema["properties"][key]));
        }
        ("array", Value::Array(items)) => items.iter_mut().for_each(|item| conform(item, &schema["items"])),
        ("array", _) => {
            *value = Value::Array(vec![value.take()]);
            conform(value, schema);
        }
        ("integer", Value::Number(number)) => {
            if let Some(whole) = number.as_f64().filter(|number| number.fract() == 0.0 && *number >= 0.0) {
                *value = (whole as u64).into();
            }
        }
        ("boolean", Value::Number(number)) if number.as_u64().is_some_and(|number| number <= 1) => {
            *value = (number.as_u64() == Some(1)).into();
        }
        ("string", Value::Number(_) | Value::Bool(_)) => *value = value.to_string().into(),
        ("string", Value::String(text)) if schema["enum"].is_array() => *text = text.trim().to_lowercase(),
        _ => {}
    }
}

fn is_blank(value: &Value) -> bool {
    value.as_str().is_some_and(|text| ["", "null", "[]"].contains(&text.trim()))
}
