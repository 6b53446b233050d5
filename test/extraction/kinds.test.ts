import { expect, test } from 'vitest';
import { extract } from '../../src/hub/extraction/extract.js';
import { mask } from '../../src/hub/extraction/mask.js';

const found = async (text) => (await extract(text, new Map())).map(({ value }) => value).sort();
const MD5 = '5d41402abc4b2a76b9719d911017c592';
const HOST = 'evil.example.com';
const link = (rest) => [HOST, `http://${HOST}${rest}`];

test.each([
  [`http://${HOST}/a;203.0.113.5;high`, ...link('/a'), '203.0.113.5'],
  [`http://${HOST}/a|c2|2031`, ...link('/a')],
  [`http://${HOST}/a,b/c.php`, ...link('/a,b/c.php')],
  [`"http://${HOST}/a,b."`, ...link('/a,b.')],
  [`location='http://${HOST}/a?b=1';go()`, ...link('/a?b=1')],
  [`link:http://${HOST}/a[the page]`, ...link('/a')],
  [`[http://${HOST}/a](http://${HOST}/a)`, ...link('/a')],
  [`(see http://${HOST}/a)`, ...link('/a')],
  [`http&#58;//evil&#46;example.com/a?b=1&copy=2`, ...link('/a?b=1&copy=2')],
  ['"http:\\u002f\\u002fevil.example.com\\u002fa\\nnext"', ...link('/a')],
  [`hxxp:/${HOST}/a`, ...link('/a')],
  [`hXXp//${HOST}/a`, ...link('/a')],
  [`meow://${HOST}/a`, ...link('/a')],
  ['evil[[.]]example[.com]', HOST],
  ['evil dot example dot com', HOST],
  [`\\\\203.0.113.5@80\\share\\a.dll`, '203.0.113.5', '\\\\203.0.113.5@80\\share\\a.dll'],
  ['<victim>.evil.example[.]com and {id}.evil.example.com', HOST],
  ['hxxps://<random>.evil.example[.]com/', HOST],
  [`https://linkprotect.cudasvc.com/url?a=http%3a%2f%2f${HOST}%2fa&c=E,1`, ...link('/a')],
  [`https://urldefense.com/v3/__http://${HOST}/a*b__;Iw!!x$`, ...link('/a#b')],
  [`http://${HOST}/a?next=https://bank.example.org/`, ...link('/a?next=https://bank.example.org/')],
  ['+203.0.113.5', '203.0.113.5'],
  ['+++203.0.113.5+++ and `+198.51.100.5+`', '198.51.100.5', '203.0.113.5'],
  ['The C2 at 5.2.7.82 and Emotet 45.9.148.108', '45.9.148.108', '5.2.7.82'],
  ['| 5.2.7.82 | scanner |', '5.2.7.82'],
  ['CVE 2024 3400 and cve_2023_1234', 'CVE-2023-1234', 'CVE-2024-3400'],
  ['[HKEY_CURRENT_USER\\Software\\Bad]', 'HKEY_CURRENT_USER\\Software\\Bad'],
  ['- C:\\Users\\<user>\\Final notice.docx (decoy)', 'C:\\Users\\<user>\\Final notice.docx'],
  ['C:\\temp\\run.exe -k netsvcs', 'C:\\temp\\run.exe'],
  ['C:\\temp\\run.exe loader', 'C:\\temp\\run.exe'],
  ['It ran "C:\\temp\\new\\run.exe" twice', 'C:\\temp\\new\\run.exe'],
  ['File name: command.com', 'command.com'],
  [
    `MIME-Version: 1.0\nFrom: a@gmail.com\nTo: b@gmail.com, c@example.com\n\nhttp://${HOST}/a b@gmail.com`,
    'a@gmail.com',
    ...link('/a'),
  ],
  ['- File name: Order 2031.doc', 'Order 2031.doc'],
  ['| Q3 Report.doc | loads a.exe |', 'Q3 Report.doc', 'a.exe'],
  [`http://${HOST}/cart,true`, ...link('/cart')],
  [`Imphash:\n${MD5.replace('5', '6')}\n\nSamples:\n${MD5}`, MD5],
  [`Stolen keys\n\n${MD5}`, MD5],
  [`References:\nhttps://blog.example.org/a\n\nhttp://${HOST}/a`, ...link('/a')],
  [`<html><body>Notes</body>\n\nupdate[.]zip\n${HOST}`, HOST, 'update.zip'],
  [`Content-Transfer-Encoding: base64\n\n${btoa('See 203.0.113.5')}\n\n${HOST}`, '203.0.113.5', HOST],
])('%s', async (text, ...values) => {
  expect(await found(text)).toEqual(values.toSorted());
});

test.each([
  'PAN-OS 10.2.9.1, 11.0.4.1 and 11.1.2.3',
  'Tomcat 9.0.1.2 was running',
  'fixed in 7.4.2.1',
  'all before 7.4.2.1 are vulnerable',
  'the extension 2.5.29.17 (OID 2.5.29.17) and 1.3.6.1.5 and 1.3.101.112.5',
  'calls WScript.Shell, Microsoft.NET, VB.NET, os.name and array.map',
  'detected as Trojan.Generic.my, Win32/Agent.Click or HEUR:Backdoor.Linux.Mirai.ba',
  'Win64/Agent.ECY',
  `JA3 hash (MD5): ${MD5}`,
  `${MD5} (imphash)`,
  'http://<C2>/gate, https://%s/a, hxxp://[.]/ and http://.example/',
  'https://eur01.safelinks.protection.outlook.com/?data=05',
  'See https://www.virustotal.com/gui/search/a',
])('nothing is found in: %s', async (text) => {
  expect(await found(text)).toEqual([]);
});

test('a masked value is gone however it was spelled, and its neighbours stay defanged', async () => {
  const text = `a 203[.]0[.]113[.]5|hxxp://evil[.]example[.]com/a\r\n203 . 0 . 113 . 5:80\r\nC:\\a\\b.exe &amp; more`;
  expect(await mask(text, ({ value }) => value === '203.0.113.5')).toBe(
    'a [left out]|hxxp://evil[.]example[.]com/a\r\n[left out]\r\nC:\\a\\b.exe &amp; more',
  );
});
