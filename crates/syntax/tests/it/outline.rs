//! A tree as one line of text that shows its structure and nothing of its layout.

use terrane_syntax::{Body, Expr, ExprKind, Selector, TemplatePart};

fn list<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(" ")
}

pub fn body(tree: &Body) -> String {
    let (attributes, blocks) = tree.as_native().unwrap();
    let attributes = list(attributes, |a| format!("{}={}", a.name, expr(&a.expr)));
    format!("{attributes};{}", list(blocks, |b| format!("{}{{{}}}", b.header(), body(&b.body))))
}

pub fn expr(tree: &Expr) -> String {
    match tree.kind() {
        ExprKind::Literal(literal) => literal.to_string(),
        ExprKind::Traversal(path) => path.to_string(),
        ExprKind::BareKey(path) => format!("'{path}"),
        ExprKind::Interpolation(inner)
        | ExprKind::Parenthesized(inner)
        | ExprKind::JsonString { template: inner, .. } => expr(inner),
        ExprKind::Template(parts) => format!("<{}>", list(parts, part)),
        ExprKind::Select { source, selectors } => {
            format!("({} {})", expr(source), list(selectors, selector))
        }
        ExprKind::Call(call) => {
            let dots = if call.expand_last { "..." } else { "" };
            format!("{}({}{dots})", call.name, list(&call.args, expr))
        }
        ExprKind::Tuple(items) => format!("[{}]", list(items, expr)),
        ExprKind::Object(items) => {
            format!(
                "{{{}}}",
                list(items, |item| format!("{}={}", expr(&item.key), expr(&item.value)))
            )
        }
        ExprKind::For(each) => {
            let mut children = Vec::new();
            tree.kind().for_each_child(&mut |child| children.push(expr(child)));
            let key = each.key_name.as_deref().unwrap_or("_");
            let dots = if each.group { " ..." } else { "" };
            format!("(for {key} {} {}{dots})", each.value_name, children.join(" "))
        }
        ExprKind::Conditional { condition, then, otherwise } => {
            format!("(? {} {} {})", expr(condition), expr(then), expr(otherwise))
        }
        ExprKind::Unary { op, operand } => format!("({} {})", op.symbol(), expr(operand)),
        ExprKind::Binary { op, left, right } => {
            format!("({} {} {})", op.symbol(), expr(left), expr(right))
        }
        ExprKind::Invalid(error) => format!("!{}", error.summary),
    }
}

fn selector(step: &Selector) -> String {
    match step {
        Selector::Attribute { name, .. } => format!(".{name}"),
        Selector::Index { key, .. } => format!("[{}]", expr(key)),
        Selector::Splat { each, .. } => format!("*({})", list(each, selector)),
    }
}

fn part(piece: &TemplatePart) -> String {
    match piece {
        TemplatePart::Text(text) => format!("{text:?}"),
        TemplatePart::Interpolation(inner) => expr(inner),
        TemplatePart::If { condition, then, otherwise, .. } => {
            format!("if {} <{}> <{}>", expr(condition), list(then, part), list(otherwise, part))
        }
        TemplatePart::For { value_name, collection, body, .. } => {
            format!("for {value_name} {} <{}>", expr(collection), list(body, part))
        }
    }
}
