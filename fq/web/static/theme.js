// Runs before the first paint, so that the page does not flash in another theme.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "dark";
