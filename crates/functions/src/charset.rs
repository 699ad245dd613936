//! Character encodings by their IANA names.
//!
//! `encoding_rs` names encodings as browsers do, for which `latin1` is Windows-1252, so the names are listed here.

use encoding_rs::{self as web, Encoding};

#[derive(Clone, Copy)]
pub enum Charset {
    /// Each byte up to this one is the code point of the same number.
    Identity(u8),
    /// Latin-1 with six Turkish letters.
    Latin5,
    /// One byte a character, leaving undefined what browsers map to control characters.
    SingleByte(&'static Encoding),
    MultiByte(&'static Encoding),
    /// Text with a byte order mark is written big-endian.
    Utf16 {
        little_endian: bool,
        marked: bool,
    },
}

use Charset::{Identity, Latin5, MultiByte, SingleByte, Utf16};

static NAMES: &[(&str, Charset)] = &[
    ("UTF-8 csUTF8", MultiByte(&web::UTF_8_INIT)),
    ("UTF-16 csUTF16", Utf16 { little_endian: false, marked: true }),
    ("UTF-16BE csUTF16BE", Utf16 { little_endian: false, marked: false }),
    ("UTF-16LE csUTF16LE", Utf16 { little_endian: true, marked: false }),
    (
        "US-ASCII iso-ir-6 ANSI_X3.4-1968 ANSI_X3.4-1986 ISO_646.irv:1991 ISO646-US us IBM367 cp367 csASCII",
        Identity(0x7f),
    ),
    (
        "ISO-8859-1 ISO_8859-1 ISO_8859-1:1987 iso-ir-100 latin1 l1 IBM819 CP819 csISOLatin1",
        Identity(0xff),
    ),
    (
        "ISO-8859-2 ISO_8859-2 ISO_8859-2:1987 iso-ir-101 latin2 l2 csISOLatin2",
        SingleByte(&web::ISO_8859_2_INIT),
    ),
    (
        "ISO-8859-3 ISO_8859-3 ISO_8859-3:1988 iso-ir-109 latin3 l3 csISOLatin3",
        SingleByte(&web::ISO_8859_3_INIT),
    ),
    (
        "ISO-8859-4 ISO_8859-4 ISO_8859-4:1988 iso-ir-110 latin4 l4 csISOLatin4",
        SingleByte(&web::ISO_8859_4_INIT),
    ),
    (
        "ISO-8859-5 ISO_8859-5 ISO_8859-5:1988 iso-ir-144 cyrillic csISOLatinCyrillic",
        SingleByte(&web::ISO_8859_5_INIT),
    ),
    (
        "ISO-8859-6 ISO_8859-6 ISO_8859-6:1987 iso-ir-127 ECMA-114 ASMO-708 arabic csISOLatinArabic \
         ISO-8859-6-E ISO_8859-6-E csISO88596E ISO-8859-6-I ISO_8859-6-I csISO88596I",
        SingleByte(&web::ISO_8859_6_INIT),
    ),
    (
        "ISO-8859-7 ISO_8859-7 ISO_8859-7:1987 iso-ir-126 ELOT_928 ECMA-118 greek greek8 csISOLatinGreek",
        SingleByte(&web::ISO_8859_7_INIT),
    ),
    (
        "ISO-8859-8 ISO_8859-8 ISO_8859-8:1988 iso-ir-138 hebrew csISOLatinHebrew \
         ISO-8859-8-E ISO_8859-8-E csISO88598E ISO-8859-8-I ISO_8859-8-I csISO88598I",
        SingleByte(&web::ISO_8859_8_INIT),
    ),
    ("ISO-8859-9 ISO_8859-9 ISO_8859-9:1989 iso-ir-148 latin5 l5 csISOLatin5", Latin5),
    (
        "ISO-8859-10 ISO_8859-10:1992 iso-ir-157 latin6 l6 csISOLatin6",
        SingleByte(&web::ISO_8859_10_INIT),
    ),
    ("ISO-8859-13 csISO885913", SingleByte(&web::ISO_8859_13_INIT)),
    (
        "ISO-8859-14 ISO_8859-14 ISO_8859-14:1998 iso-ir-199 latin8 l8 iso-celtic csISO885914",
        SingleByte(&web::ISO_8859_14_INIT),
    ),
    ("ISO-8859-15 ISO_8859-15 Latin-9 csISO885915", SingleByte(&web::ISO_8859_15_INIT)),
    (
        "ISO-8859-16 ISO_8859-16 ISO_8859-16:2001 iso-ir-226 latin10 l10 csISO885916",
        SingleByte(&web::ISO_8859_16_INIT),
    ),
    ("windows-874 cswindows874", SingleByte(&web::WINDOWS_874_INIT)),
    ("windows-1250 cswindows1250", SingleByte(&web::WINDOWS_1250_INIT)),
    ("windows-1251 cswindows1251", SingleByte(&web::WINDOWS_1251_INIT)),
    ("windows-1252 cswindows1252", SingleByte(&web::WINDOWS_1252_INIT)),
    ("windows-1253 cswindows1253", SingleByte(&web::WINDOWS_1253_INIT)),
    ("windows-1254 cswindows1254", SingleByte(&web::WINDOWS_1254_INIT)),
    ("windows-1255 cswindows1255", SingleByte(&web::WINDOWS_1255_INIT)),
    ("windows-1256 cswindows1256", SingleByte(&web::WINDOWS_1256_INIT)),
    ("windows-1257 cswindows1257", SingleByte(&web::WINDOWS_1257_INIT)),
    ("windows-1258 cswindows1258", SingleByte(&web::WINDOWS_1258_INIT)),
    ("KOI8-R csKOI8R", SingleByte(&web::KOI8_R_INIT)),
    ("KOI8-U csKOI8U", SingleByte(&web::KOI8_U_INIT)),
    ("IBM866 cp866 866 csIBM866", SingleByte(&web::IBM866_INIT)),
    ("macintosh mac csMacintosh", SingleByte(&web::MACINTOSH_INIT)),
    ("Shift_JIS MS_Kanji csShiftJIS", MultiByte(&web::SHIFT_JIS_INIT)),
    (
        "EUC-JP Extended_UNIX_Code_Packed_Format_for_Japanese csEUCPkdFmtJapanese",
        MultiByte(&web::EUC_JP_INIT),
    ),
    ("ISO-2022-JP csISO2022JP", MultiByte(&web::ISO_2022_JP_INIT)),
    ("EUC-KR csEUCKR", MultiByte(&web::EUC_KR_INIT)),
    ("GBK CP936 MS936 windows-936 csGBK", MultiByte(&web::GBK_INIT)),
    ("GB18030 csGB18030", MultiByte(&web::GB18030_INIT)),
    ("Big5 csBig5", MultiByte(&web::BIG5_INIT)),
];

/// The six letters in which Latin-5 differs from Latin-1.
const TURKISH: [(u8, char); 6] =
    [(0xd0, 'Ğ'), (0xdd, 'İ'), (0xde, 'Ş'), (0xf0, 'ğ'), (0xfd, 'ı'), (0xfe, 'ş')];

impl Charset {
    pub fn named(name: &str) -> Option<Self> {
        let lists_it =
            |names: &str| names.split(' ').any(|known| known.eq_ignore_ascii_case(name.trim()));
        NAMES.iter().find(|(names, _)| lists_it(names)).map(|(_, charset)| *charset)
    }

    /// `None` if the encoding lacks one of the characters.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Identity(highest) => {
                text.chars().map(|c| u8::try_from(c).ok().filter(|byte| *byte <= highest)).collect()
            }
            Latin5 => text.chars().map(|c| (0..=0xff).find(|byte| latin5(*byte) == c)).collect(),
            SingleByte(_) if has_high_control(text) => None,
            SingleByte(encoding) | MultiByte(encoding) => {
                // Browsers also substitute look-alikes, such as a backslash for the yen sign.
                let bytes = encoding.encode(text).0;
                let is_faithful = encoding.decode_without_bom_handling(&bytes).0 == text;
                is_faithful.then(|| bytes.into_owned())
            }
            Utf16 { little_endian, marked } => {
                let units = marked.then_some(0xfeff).into_iter().chain(text.encode_utf16());
                Some(
                    units
                        .flat_map(if little_endian { u16::to_le_bytes } else { u16::to_be_bytes })
                        .collect(),
                )
            }
        }
    }

    /// `None` if some bytes stand for no character.
    pub fn decode(self, bytes: &[u8]) -> Option<String> {
        let through = |encoding: &'static Encoding, bytes| {
            encoding.decode_without_bom_handling(bytes).0.into_owned()
        };
        let text = match (self, bytes) {
            (Identity(highest), _) => {
                bytes.iter().map(|&byte| (byte <= highest).then_some(char::from(byte))).collect()
            }
            (Latin5, _) => Some(bytes.iter().copied().map(latin5).collect()),
            (SingleByte(encoding), _) => {
                Some(through(encoding, bytes)).filter(|text| !has_high_control(text))
            }
            (MultiByte(encoding), _) => Some(through(encoding, bytes)),
            (Utf16 { marked: true, .. }, [0xff, 0xfe, rest @ ..])
            | (Utf16 { little_endian: true, .. }, rest) => Some(through(web::UTF_16LE, rest)),
            (Utf16 { marked: true, .. }, [0xfe, 0xff, rest @ ..]) | (Utf16 { .. }, rest) => {
                Some(through(web::UTF_16BE, rest))
            }
        };
        text.filter(|text| !text.contains(char::REPLACEMENT_CHARACTER))
    }
}

fn latin5(byte: u8) -> char {
    TURKISH
        .iter()
        .find(|(replaced, _)| *replaced == byte)
        .map_or(byte.into(), |(_, letter)| *letter)
}

fn has_high_control(text: &str) -> bool {
    text.contains(|c| ('\u{80}'..'\u{a0}').contains(&c))
}
