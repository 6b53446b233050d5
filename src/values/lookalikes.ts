// What has the form of an indicator and is usually something else. Extraction doubts these, so delivery marks them.

export const wordSet = (words: string): ReadonlySet<string> => new Set(words.trim().split(/\s+/));

const EXTENSIONS = wordSet(`
  7z ace apk appx arj asp aspx bak bash bat bin bz2 cab cfg cgi chm class cmd conf cpl crx csv dat deb dex dll dmg doc
  docm docx dot dotm drv dylib elf eml exe gif gz hlp hta htm html hwp img inf ini ipa iqy iso jar jpeg jpg js jse json
  jsp ko lnk log lzh md mov msc msg msi msix ocx odt one pdb pdf php pif pkg plist png ppa ppam pps ppsx ppt pptm pptx
  ps1 psm1 py pyc rar rb reg rpm rtf scf scr sct sh slk so sql svg swf sys tar tgz tmp txt url vb vba vbe vbs vhd vhdx
  war wsf wsh xap xla xlam xll xls xlsb xlsm xlsx xml xz zip
`);

const extensionOf = (name: string): string =>
  /\.([a-z\d]{1,10})$/i.exec(name.slice(-11))?.[1]?.toLowerCase() ?? '';

export const hasFileExtension = (name: string): boolean =>
  name.length > 2 && EXTENSIONS.has(extensionOf(name));

/** For names such as "evil.zip", whose extension is also a top-level domain. */
export function isLikelierFile(name: string): boolean {
  return (
    hasFileExtension(name) && !/^(?:www|mail|cdn|api|ns\d?)\.|\.(?:com|net|org|edu|gov)\.\w+$/i.test(name)
  );
}

const PACKAGE = /^(?:com|org|net|android|androidx|javax?|kotlin)\.\w+\.(?!(?:com|net|org)$)/;
const FRAMEWORK = /^(?:(?:asp|ado|vb|ml|system|java|json|dot)\.net|java\.io|system\.io|socket\.io)$/i;
const DETECTION =
  /^(?:trojan|backdoor|worm|ransom|virus|exploit|adware|riskware|hacktool|malware|downloader|heur|gen|pua|troj|mal|w32|win32|win64|msil)[./:-]|[./](?:win32|win64|w32|msil|androidos)[./]/i;

/** An application's package, a framework, or the name under which a product detects a file. */
export function isCodeName(name: string): boolean {
  return PACKAGE.test(name) || FRAMEWORK.test(name) || (DETECTION.test(name) && /[A-Z]/.test(name));
}

/** Sites that reports cite: research, advisories, sandboxes and standards. None lets strangers put up a page. */
const PUBLISHERS = wordSet(`
  abuse.ch abuseipdb.com any.run bitdefender.com bleepingcomputer.com censys.io cert.gov.ua cert.pl cert.ssi.gouv.fr
  checkpoint.com cisa.gov creativecommons.org crowdstrike.com cve.org cyber.gc.ca cyber.gov.au darkreading.com elastic.co
  eset.com fireeye.com first.org fortiguard.com fortinet.com greynoise.io group-ib.com huntress.com hybrid-analysis.com
  ic3.gov ietf.org isc.sans.edu joesandbox.com jpcert.or.jp kaspersky.com krebsonsecurity.com learn.microsoft.com
  malpedia.caad.fkie.fraunhofer.de malware-traffic-analysis.net malwarebytes.com mandiant.com mcafee.com mitre.org
  msrc.microsoft.com ncsc.gov.uk nist.gov otx.alienvault.com paloaltonetworks.com proofpoint.com rapid7.com
  recordedfuture.com redcanary.com rfc-editor.org schema.org schemas.microsoft.com schemas.openxmlformats.org
  securelist.com secureworks.com securityweek.com sekoia.io sentinelone.com shodan.io sophos.com symantec.com
  talosintelligence.com tenable.com thedfirreport.com thehackernews.com therecord.media trellix.com trendmicro.com
  tria.ge urlscan.io us-cert.gov virustotal.com volexity.com w3.org welivesecurity.com wikipedia.org zscaler.com
`);

/** Whether the host is one of these names, or lies under one. */
export function isUnder(host: string, names: ReadonlySet<string>): boolean {
  for (let at = 0; ; ) {
    if (names.has(host.slice(at))) return true;
    at = host.indexOf('.', at) + 1;
    if (at === 0) return false;
  }
}

export const isPublisher = (host: string): boolean => isUnder(host, PUBLISHERS);
