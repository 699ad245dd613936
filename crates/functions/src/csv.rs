//! RFC 4180 records. A stray quote is an error here, where the `csv` crate would guess.

pub struct Record {
    pub line: usize,
    pub fields: Vec<String>,
}

/// All records but blank lines, or the line of the first fault and what it is.
pub fn records(text: &str) -> Result<Vec<Record>, (usize, &'static str)> {
    let text = text.strip_suffix('\r').unwrap_or(text).replace("\r\n", "\n");
    let mut reader = Reader { rest: &text, line: 1 };
    let mut records = Vec::new();
    while !reader.rest.is_empty() {
        if !reader.eat('\n') {
            let (line, mut fields) = (reader.line, Vec::new());
            loop {
                fields.push(reader.field().map_err(|fault| (reader.line, fault))?);
                if !reader.eat(',') {
                    break;
                }
            }
            records.push(Record { line, fields });
            reader.eat('\n');
        }
        reader.line += 1;
    }
    Ok(records)
}

struct Reader<'a> {
    rest: &'a str,
    line: usize,
}

impl Reader<'_> {
    fn eat(&mut self, wanted: char) -> bool {
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }

    fn field(&mut self) -> Result<String, &'static str> {
        if !self.eat('"') {
            let field;
            (field, self.rest) =
                self.rest.split_at(self.rest.find([',', '\n']).unwrap_or(self.rest.len()));
            if field.contains('"') {
                return Err("a field that holds a quote must be quoted, with that quote doubled");
            }
            return Ok(field.to_owned());
        }
        let mut field = String::new();
        loop {
            let piece;
            (piece, self.rest) =
                self.rest.split_once('"').ok_or("a quoted field is never closed")?;
            self.line += piece.matches('\n').count();
            field.push_str(piece);
            if !self.eat('"') {
                break;
            }
            field.push('"');
        }
        if !self.rest.is_empty() && !self.rest.starts_with([',', '\n']) {
            return Err("text follows a field's closing quote; double a quote to keep it");
        }
        Ok(field)
    }
}
