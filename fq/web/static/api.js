// Requests to the server. The token is in localStorage, which unlike a cookie belongs to this port alone.

export class Refusal extends Error {}

export const UNREACHABLE = "Cannot reach fq. Is “fq web” still running?";
export const isPaired = () => localStorage.getItem("token") !== null;
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const messageOf = (error) => (error instanceof Refusal ? error.message : UNREACHABLE);

async function checked(response) {
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  // An error with no message of ours comes from a proxy, while the server is away.
  throw body.error ? new Refusal(body.error) : new Error(response.statusText);
}

export async function request(path, options = {}) {
  const url = new URL(path, location.origin);
  if (url.origin !== location.origin) throw new Refusal("There is no such page.");
  const token = localStorage.getItem("token");
  const response = await fetch(url, { ...options, redirect: "error", headers: { Authorization: `Bearer ${token}` } });
  if (response.status === 401 && token === localStorage.getItem("token")) {
    localStorage.clear();
    dispatchEvent(new Event("unpaired"));
  }
  return checked(response);
}

export const text = async (path) => (await request(path)).text();

// The key makes a repeat harmless, so a lost answer is asked for again.
export async function post(path, data, key) {
  data.set("key", key);
  return patiently(async () => (await request(path, { method: "POST", body: data })).json());
}

export const newKey = () => patiently(() => text("/key"));

async function patiently(attempt) {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof Refusal || tries > 12) throw error;
      await pause(tries * 150);
    }
  }
}

// A browser that is paired still uses the link up, so that nobody else can.
export async function pair(code) {
  const wasPaired = isPaired() && (await text("/key").then(Boolean, () => false));
  const response = await fetch(wasPaired ? "/pair?spend=1" : "/pair", { method: "POST", body: code });
  if (!wasPaired) localStorage.setItem("token", (await (await checked(response)).json()).token);
}
