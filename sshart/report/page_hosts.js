// Hosts as people type them, and as ssh looks them up in known_hosts.
"use strict";

const SSH_URL = /^(?:ssh|sftp|scp|git\+ssh|ssh\+git):\/\/([^/]*).*$/;
const USER = /^[^:/[]*@/;
const IPV6 = /^[0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*(%[\w.-]+)?$/;
// After the colon comes a port, or the path of a git or scp address.
const HOST_AND_PORT = /^(?:\[([^\]]+)\]|(\w[\w.+-]*))(?::(?:(\d{1,5})|.*))?$/;
const SSH_COMMAND = /^ssh (?:-p ?(\d+) )?(\S+)(?: -p ?(\d+))?$/;
// For each name on a Host line of ssh_config, the name that ssh looks up for it.
const ALIASES = new Map(Object.entries(JSON.parse(document.body.dataset.aliases)));

// Reads `host`, `user@host`, `host:2222`, `[host]:2222`, an ssh:// address or a git address.
// Gives null for anything else.
function parseTarget(word) {
  const text = word.toLowerCase().replace(SSH_URL, "$1").replace(USER, "");
  const found = text.match(HOST_AND_PORT);
  if (!found && !IPV6.test(text)) return null;
  const [host, port] = IPV6.test(text) ? [text] : [found[1] ?? found[2], found[3]];
  return { host, port: Number(port ?? 0) };
}

function lookupName(host, port) {
  return port && port !== 22 ? `[${host}]:${port}` : host;
}

// `ssh -p 2222 me@host` becomes `ssh://[host]:2222`. Any other text stays as it is.
function withoutSshCommand(text) {
  const [, portBefore, target, portAfter] = text.match(SSH_COMMAND) ?? [];
  const port = portBefore ?? portAfter;
  return port ? `ssh://[${parseTarget(target)?.host}]:${port}` : target ?? text;
}

// The entries that ssh reads for a host. Each has a host field `hosts`, a `marker` and its `sha256`.
function entriesUsedFor({ host, port }, entries) {
  const naming = (name) => entries.filter((entry) => covers(entry.hosts, name));
  const found = naming(lookupName(host, port));
  // Where no key is pinned for the port, ssh also tries the bare name.
  if (!found.some((entry) => !entry.marker)) found.push(...naming(host));
  // `@revoked *` applies to every host, but matters only if this one is trusted with that key.
  const trusted = new Set(found.filter((entry) => entry.marker !== "@revoked").flatMap((entry) => entry.sha256));
  const isIdle = (entry) => entry.hosts === "*" && !entry.sha256.some((each) => trusted.has(each));
  return found.filter((entry) => !isIdle(entry));
}

// Whether a host field, in lower case, applies to a name (match_pattern_list in OpenSSH's match.c).
function covers(field, name) {
  const patterns = field.split(",");
  const isExcluded = patterns.some((each) => each[0] === "!" && matchesPattern(name, each.slice(1)));
  return !isExcluded && patterns.some((each) => matchesPattern(name, each));
}

// A regular expression could take for ever on a pattern with many stars. This goes back only to
// the last star.
function matchesPattern(name, pattern) {
  let [inName, inPattern, lastStar, nameAtStar] = [0, 0, -1, 0];
  while (inName < name.length) {
    if (pattern[inPattern] === "*") {
      lastStar = inPattern++;
      nameAtStar = inName;
    } else if (pattern[inPattern] === "?" || pattern[inPattern] === name[inName]) {
      inName++;
      inPattern++;
    } else if (lastStar >= 0) {
      inPattern = lastStar + 1;
      inName = ++nameAtStar;
    } else {
      return false;
    }
  }
  return /^\**$/.test(pattern.slice(inPattern));
}
