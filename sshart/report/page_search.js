// What a search means. Words match in any case, and base64 only in its own.

const NAMED_SHA256 = /(?<![a-z0-9])sha-?256 ?[:=] ?([a-z0-9+/]+)/gi;
const NAMED_MD5 = /(?<![a-z0-9])md5 ?[:=] ?([0-9a-f][0-9a-f:]*)/gi;
const BARE_SHA256 = /(?<![\w+/.|-])([a-z0-9+/]{43})(?![\w+/-]|\.\w)/gi;
const BARE_MD5 = /(?<![\w:.-])((?:[0-9a-f]{2}:){15}[0-9a-f]{2})(?!:?\w)/gi;
const KEY_OR_OTHER_HASH = /AAAA[A-Za-z0-9+/]{40}|\b(SHA|sha)-?(1|384|512):|\b[0-9a-fA-F]{40}/;
const INVISIBLE = /[\u00ad\u200b-\u200f\u2060\ufeff]/g;
// Colons alone do not make an address whole, since part of an MD5 fingerprint has them too.
const WHOLE_ADDRESS = /^\d+(\.\d+){3}$|::./;
const DOTTED_NAME = /\.[\w-]+$/;
// A shorter word, such as the host `db`, is in many fingerprints by chance.
const MIN_FRAGMENT = 6;

const withoutColons = (hex) => hex.replaceAll(":", "").toLowerCase();

// The text of one finding or card, ready to be searched. Fingerprints are kept apart, since one
// that a comment quotes is not the key's. So are places, or the host `pi` would be found on every
// line of /home/pi/.ssh/known_hosts.
function searchable({ words, fingerprints = [], places = [], hosts = [], wildcards = "" }) {
  const having = (prefix) =>
    fingerprints.filter((each) => each.startsWith(prefix)).map((each) => each.slice(prefix.length));
  return {
    words: words.join(" ").replace(NAMED_SHA256, " ").replace(NAMED_MD5, " ").toLowerCase() + " ",
    sha256: having("SHA256:"),
    md5: having("MD5:").map(withoutColons),
    places: places.map((place) => `/${place.trim().replace(/\s+/g, " ")}:`),
    names: hosts.join(",").toLowerCase().split(/[,\s]+/),
    wildcards,
  };
}

// Text is found if it passes all the `tests`. `anyCard(test)` tells whether some card passes one.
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
    return { tests: [test], base64: sha256, isName: false, isUnsearchable };
  }
  const words = withoutSshCommand(text).split(" ").map(unquoted).filter(Boolean);
  // A file's name may have spaces in it.
  const isWholePlace = placeTest(text);
  const tests = words.map((word) => anyOf(hostTest(word, anyCard) ?? wordTest(word), isWholePlace));
  const base64 = words.filter((word) => word.length >= MIN_FRAGMENT);
  return { tests, base64, isName: !isUnsearchable, isUnsearchable };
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

// Finds the entries that ssh reads for a host, by name or by wildcard. Gives null if the word is
// better taken for something else, such as a key type, a place or part of a name.
function hostTest(word, anyCard) {
  const typed = parseTarget(word);
  if (!typed) return null;
  const alias = ALIASES.has(typed.host) && parseTarget(ALIASES.get(typed.host));
  const host = alias ? alias.host : typed.host;
  const isFor = (name) => (held) => held.names.includes(name) || covers(held.wildcards, name);
  if (typed.port) {
    // `known_hosts:12` is a place.
    if (anyCard(placeTest(word))) return null;
    // Where no entry has the port, ssh tries the bare name.
    const withPort = isFor(lookupName(host, typed.port));
    return anyCard(withPort) ? withPort : isFor(host);
  }
  const isMentioned = wholeWordTest(word);
  if (alias) return anyOf(isFor(lookupName(host, alias.port)), isMentioned);
  const isOnAnyPort = (held) =>
    held.names.some((name) => name === host || name.startsWith(`[${host}]:`));
  // `*` covers any word, and so does not show that this one is a host.
  const isInDomain = (held) => covers(held.wildcards, host) && !covers(held.wildcards, "x.x");
  const isHost =
    WHOLE_ADDRESS.test(host) ||
    anyCard(isOnAnyPort) ||
    (DOTTED_NAME.test(host) && anyCard(isInDomain)) ||
    !anyCard(wordTest(word));
  return isHost ? anyOf(isOnAnyPort, isFor(host), isMentioned) : null;
}

// Finds a name in a comment or a message, but not within a longer name.
function wholeWordTest(word) {
  const escaped = word.toLowerCase().replace(/\W/g, "\\$&");
  const whole = new RegExp(`(?<![\\w.-])${escaped}(?![\\w-]|\\.\\w)`);
  return (held) => whole.test(held.words);
}

function differsInCaseAlone(search, held) {
  return search.base64.some((wanted) =>
    held.sha256.some((each) => !each.includes(wanted) && each.toLowerCase().includes(wanted.toLowerCase())));
}
