// The page's requests. Each failure is an error whose message is a sentence for the owner.

let isLockedOut = false;

// An address that was typed with a password cannot be the base of a request.
const addressOf = (path) => new URL(`api/${path}`, location.origin + location.pathname);

async function ask(path, body) {
  if (!isLockedOut) {
    const response = await fetch(addressOf(path), {
      headers: { "X-Requested-With": "pedhog" },  // with which a wrong password brings no prompt
      signal: AbortSignal.timeout(15000),
      ...(body && { method: "PUT", body: JSON.stringify(body) }),
    }).catch(() => null);
    if (response?.ok) return response;
    if (!response || [502, 504].includes(response.status)) throw new Error("pedhog does not answer.");
    if (response.status !== 401) throw new Error(await response.text());
    if (!isLockedOut) signIn();
  }
  throw new Error("The password has changed.");
}

// The one request that makes the browser prompt. Until it succeeds, no other is sent.
async function signIn() {
  isLockedOut = true;
  isLockedOut = await fetch(addressOf("state")).then((response) => response.status === 401, () => false);
}

// A hidden tab asks for nothing, and a slow answer is never overtaken.
async function repeat(seconds, task, failed = () => {}) {
  for (;;) {
    const isSeen = !document.hidden;
    if (isSeen) await task().catch(failed);
    await new Promise((resolve) => setTimeout(resolve, isSeen ? 1000 * seconds : 500));
  }
}
