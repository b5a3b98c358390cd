// What a search means. Words match in any case; base64 matches only in its own.
"use strict";

const NAMED_SHA256 = /(?<![a-z0-9])sha-?256 ?[:=] ?([a-z0-9+/]+)/gi;
const NAMED_MD5 = /(?<![a-z0-9])md5 ?[:=] ?([0-9a-f][0-9a-f:]*)/gi;
const BARE_SHA256 = /(?<![\w+/.|-])([a-z0-9+/]{43})(?![\w+/-]|\.\w)/gi;
const BARE_MD5 = /(?<![\w:.-])((?:[0-9a-f]{2}:){15}[0-9a-f]{2})(?!:?\w)/gi;
const KEY_OR_OTHER_HASH = /AAAA[A-Za-z0-9+/]{40}|\b(SHA|sha)-?(1|384|512):|\b[0-9a-fA-F]{40}/;
// A shorter word, such as the host `db`, is in many fingerprints by chance.
const MIN_FRAGMENT = 6;

const withoutColons = (hex) => hex.replaceAll(":", "").toLowerCase();

// Text to be searched. Fingerprints are kept apart: one quoted in a comment is not the key's.
// So are places, or the host `pi` would be found on every line of /home/pi/.ssh/known_hosts.
function haystack(words, fingerprints, places) {
  const having = (prefix) =>
    fingerprints.filter((each) => each.startsWith(prefix)).map((each) => each.slice(prefix.length));
  return {
    words: words.join(" ").replace(NAMED_SHA256, " ").replace(NAMED_MD5, " ").toLowerCase() + " ",
    sha256: having("SHA256:"),
    md5: having("MD5:").map(withoutColons),
    places: places.map((place) => `/${place.trim().replace(/\s+/g, " ")}:`),
  };
}

// A haystack must pass every one of the tests that this returns.
function parseSearch(typed) {
  const text = typed.replace(/[\u00ad\u200b-\u200f\u2060\ufeff]/g, "").replace(/\s+/g, " ");
  const all = (...patterns) => patterns.flatMap((p) => [...text.matchAll(p)].map((m) => m[1]));
  const sha256 = all(NAMED_SHA256, BARE_SHA256);
  const md5 = all(NAMED_MD5, BARE_MD5).map(withoutColons);
  const isUnsearchable = KEY_OR_OTHER_HASH.test(text);
  if (sha256.length || md5.length) {
    // The rest is a line of ssh-keygen or of a log, whose other words the file need not have.
    const starts = (wanted, held) => wanted.some((w) => held.some((each) => each.startsWith(w)));
    const test = (hay) => starts(sha256, hay.sha256) || starts(md5, hay.md5);
    return { tests: [test], base64: sha256, isName: false, isUnsearchable };
  }
  const words = text.split(" ").map(unquoted).filter(Boolean);
  const base64 = words.filter((word) => word.length >= MIN_FRAGMENT);
  // A file's name may have spaces in it.
  const isWholePlace = placeTest(text.trim());
  const tests = words.map(wordTest).map((test) => (hay) => test(hay) || isWholePlace(hay));
  return { tests, base64, isName: !isUnsearchable, isUnsearchable };
}

function unquoted(word) {
  return word.replace(/^["'`(<\u2018\u201c]+|["'`)>\u2019\u201d,;]+$/g, "");
}

// A file, with or without its folders and a line.
function placeTest(text) {
  const wanted = `/${text.replace(/^\/|:$/g, "")}:`;
  return (hay) => hay.places.some((place) => place.includes(wanted));
}

function wordTest(word) {
  const lower = word.toLowerCase();
  const fragment = word.replace(/[.=\u2026]+$/, "");
  const isLong = fragment.length >= MIN_FRAGMENT;
  const isHex = isLong && /^([0-9a-f]+|([0-9a-f]{2}:)+[0-9a-f]{0,2})$/i.test(fragment);
  const hex = withoutColons(fragment);
  // A name may be copied with the full stop of its sentence.
  const ending = /\w\.$/.test(lower) && lower.slice(0, -1);
  const isPlace = placeTest(word);
  return (hay) =>
    hay.words.includes(lower) ||
    isPlace(hay) ||
    (ending && (hay.words.includes(ending + " ") || hay.words.includes(ending + ","))) ||
    (isLong && hay.sha256.some((each) => each.includes(fragment))) ||
    (isHex && hay.md5.some((each) => each.includes(hex)));
}

function differsInCaseAlone(search, hay) {
  return search.base64.some((wanted) =>
    hay.sha256.some((held) => !held.includes(wanted) && held.toLowerCase().includes(wanted.toLowerCase())));
}
