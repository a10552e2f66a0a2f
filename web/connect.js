// Chooses who answers the views: the server that sent the page, or the profile inside the file.

/** @type {import("sonde/queries.js").Ask} */
async function askServer(name, query) {
  const response = await fetch("query", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...query, name }),
  }).catch(() => {
    throw new Error("sonde view has stopped. Start it again, and open the address that it prints.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @returns {Promise<import("sonde/queries.js").Ask>} */
export async function connect() {
  const packed = document.getElementById("sonde-data")?.textContent;
  if (!packed) return askServer;
  const { openBackend } = await import("sonde/backend/backend.js");
  return openBackend(packed);
}
