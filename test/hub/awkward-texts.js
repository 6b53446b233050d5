const repeated = (unit) => (length) => unit.repeat(Math.ceil(length / unit.length)).slice(0, length);

/** Texts of a given length that almost hold values, which is what makes a careless pattern backtrack. */
export const AWKWARD_TEXTS = {
  'one word': repeated('a'),
  'dotted labels': repeated('a.'),
  'dotted numbers': repeated('1.'),
  colons: repeated('ab:'),
  'at signs': repeated('a@b.'),
  schemes: repeated('http://'),
  'open defanging': repeated('x[.[(dot'),
  'closing brackets': (length) => `http://a.example/${')'.repeat(length)}`,
  'folders with spaces': repeated('C:\\a b c '),
  'phone digits': repeated('+1 (2'),
  quotes: repeated('"a b '),
  spaces: repeated(' '),
  'long lines': repeated(`${'a-b.c/'.repeat(1300)}\n`),
  'short lines': repeated('a.b c\n'),
  'fields after a URL': (length) => `http://a.example/${repeated('a,')(length)}`,
  'URLs in a row': repeated('http://a.example/b,'),
  'wrapped links': repeated('https://a.example/?url='),
  'escapes in a string': repeated('"\\n\\u0041'),
  'entities and tags': repeated('<b &amp<i>&#'),
  'spelled dots': repeated('a dot '),
  'versions in a table': (length) => `name,version\n${repeated('1.2.3.4,"')(length)}`,
  'broken hashes': repeated('abcdef0123\n'),
  'labels and marks': repeated("_a=+'"),
  'a page of open tags': (length) => `<html>${repeated('<a href="http://a.example">x<p><td>')(length)}`,
  'mail headers': (length) =>
    `MIME-Version: 1.0\n${repeated('To: a@b.example\n')(length)}Content-Type: text/plain\n\na`,
  'a forwarded mail': (length) =>
    `Content-Transfer-Encoding: 7bit\nSubject: Fw: a\n\n${repeated('http://a.example/a/=\n')(length)}`,
  'report prose': repeated(
    'The loader at hxxp://evil[.]example[.]com/a (203.0.113.9) wrote C:\\Temp\\a.exe, version 1.2.3.4. ',
  ),
};
