// The token, from the address or from a dialog. It stays in this tab.

import { read, setToken } from "./api.js";
import { $ } from "./dom.js";

/** What the server says of itself, once it accepts this page. */
export async function logIn() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    setToken(given);
    history.replaceState(null, "", location.pathname);
  }
  $("login").onclose = () => $("login").returnValue || $("login").showModal();
  for (let tries = 0; ; tries++) {
    try {
      const info = await read("info");
      $("login").close("accepted");
      return info;
    } catch (error) {
      if (error.status !== 401) throw error;
    }
    $("login-fault").hidden = !tries;
    if (!$("login").open) $("login").showModal();
    await new Promise((resolve) => ($("login-form").onsubmit = (event) => resolve(event.preventDefault())));
    setToken($("token").value.trim());
  }
}
