// What a search means. Words match in any case, and base64 only in its own.

const NAMED_SHA256 = /(?<![a-z0-9])sha-?256 ?[:=] ?([a-z0-9+/]+)/gi;
const NAMED_MD5 = /(?<![a-z0-9])md5 ?[:=] ?([0-9a-f][0-9a-f:]*)/gi;
const BARE_SHA256 = /(?<![\w+/.|-])([a-z0-9+/]{43})(?![\w+/-]|\.\w)/gi;
const BARE_MD5 = /(?<![\w:.-])((?:[0-9a-f]{2}:){15}[0-9a-f]{2})(?!:?\w)/gi;
const KEY_OR_OTHER_HASH = /AAAA[A-Za-z0-9+/]{40}|\b(SHA|sha)-?(1|384|512):|\b[0-9a-fA-F]{40}/;
const INVISIBLE = /[\u00ad\u200b-\u200f\u2060\ufeff]/g;
// Colons alone do not make an address whole, since part of an MD5 fingerprint has them too.
const WHOLE_ADDRESS = /^\d+(\.\d+){3}$|::./;
const DOTTED_NAME = /\.[a-z][\w-]*$/;
// A shorter word, such as the host `db`, is in many fingerprints by chance.
const MIN_FRAGMENT = 6;

const withoutColons = (hex) => hex.replaceAll(":", "").toLowerCase();

// The text of one finding or card, ready to be searched. Fingerprints are kept apart, since one
// that a comment quotes is not the key's. So are places, or the host `pi` would be found on every
// line of /home/pi/.ssh/known_hosts.
function searchable({ words, fingerprints = [], places = [], hosts = "", marker = "" }) {
  const having = (prefix) =>
    fingerprints.filter((each) => each.startsWith(prefix)).map((each) => each.slice(prefix.length));
  return {
    words: words.join(" ").replace(NAMED_SHA256, " ").replace(NAMED_MD5, " ").toLowerCase() + " ",
    sha256: having("SHA256:"),
    md5: having("MD5:").map(withoutColons),
    places: places.map((place) => `/${place.trim().replace(/\s+/g, " ")}:`),
    hosts: hosts.toLowerCase(),
    marker,
  };
}

// Text is found if it passes all the `tests`. If the search names a host, that is `host`.
// `anyCard(test)` tells whether some card passes a test.
function parseSearch(typed, anyCard) {
  const text = typed.replace(INVISIBLE, "").replace(/\s+/g, " ").trim();
  const all = (...patterns) => patterns.flatMap((p) => [...text.matchAll(p)].map((m) => m[1]));
  const sha256 = all(NAMED_SHA256, BARE_SHA256);
  const md5 = all(NAMED_MD5, BARE_MD5).map(withoutColons);
  const isUnsearchable = KEY_OR_OTHER_HASH.test(text);
  if (sha256.length || md5.length) {
    // The rest is a line of ssh-keygen or of a log, whose other words the file need not have.
    const starts = (wanted, held) => wanted.some((w) => held.some((each) => each.startsWith(w)));
    const test = (held) => starts(sha256, held.sha256) || starts(md5, held.md5);
    return { tests: [test], base64: sha256, host: null, isUnsearchable };
  }
  const words = withoutSshCommand(text).split(" ").map(unquoted).filter(Boolean);
  // A file's name may have spaces in it.
  const isWholePlace = placeTest(text);
  const tests = words.map((word) => anyOf(wordTest(word), isWholePlace));
  const target = words.length === 1 && !isUnsearchable ? typedHost(words[0], anyCard) : null;
  // The text of `me@web` is `web`.
  if (target) tests[0] = anyOf(tests[0], wordTest(target.port ? `${target.host}:${target.port}` : target.host));
  const base64 = words.filter((word) => word.length >= MIN_FRAGMENT);
  return { tests, base64, host: target && throughAlias(target), isUnsearchable };
}

function anyOf(...tests) {
  return (held) => tests.some((test) => test(held));
}

function unquoted(word) {
  return word.replace(/^["'`(<\u2018\u201c]+|["'`)>\u2019\u201d,;]+$/g, "");
}

// Finds a file, with or without its folders and a line.
function placeTest(text) {
  const wanted = `/${text.replace(/^\/|:$/g, "")}:`.replaceAll("\\", "/");
  return (held) => held.places.some((place) => place.replaceAll("\\", "/").includes(wanted));
}

// Finds a word, a place or part of a fingerprint.
function wordTest(word) {
  const lower = word.toLowerCase();
  const fragment = word.replace(/[.=\u2026]+$/, "");
  const isLong = fragment.length >= MIN_FRAGMENT;
  const isHex = isLong && /^([0-9a-f]+|([0-9a-f]{2}:)+[0-9a-f]{0,2})$/i.test(fragment);
  const hex = withoutColons(fragment);
  // A name may be copied with the full stop of its sentence.
  const ending = /\w\.$/.test(lower) && lower.slice(0, -1);
  const isPlace = placeTest(word);
  return (held) =>
    held.words.includes(lower) ||
    isPlace(held) ||
    (ending && (held.words.includes(ending + " ") || held.words.includes(ending + ","))) ||
    (isLong && held.sha256.some((each) => each.includes(fragment))) ||
    (isHex && held.md5.some((each) => each.includes(hex)));
}

// The host and port that a word names. Gives null for a place, and for a plain word that is found
// as text and is nobody's name, such as `ed25519` or the `we` of `web`.
function typedHost(word, anyCard) {
  const typed = parseTarget(word);
  if (!typed || anyCard(placeTest(word))) return null;
  const { host, port } = typed;
  const hasFormOfHost = port || word.includes("@") || WHOLE_ADDRESS.test(host) || DOTTED_NAME.test(host);
  const isNamed = (held) => held.hosts.split(",").some((name) => name === host || name.startsWith(`[${host}]:`));
  const isHost = hasFormOfHost || ALIASES.has(host) || anyCard(isNamed) || !anyCard(wordTest(word));
  return isHost ? typed : null;
}

// The host and port that ssh_config gives for a name on one of its Host lines.
function throughAlias(typed) {
  if (!ALIASES.has(typed.host)) return typed;
  const { host, port } = parseTarget(ALIASES.get(typed.host));
  return { host, port: typed.port || port };
}

function differsInCaseAlone(search, held) {
  return search.base64.some((wanted) =>
    held.sha256.some((each) => !each.includes(wanted) && each.toLowerCase().includes(wanted.toLowerCase())));
}
