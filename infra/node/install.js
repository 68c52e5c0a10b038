// Makes a fresh clone runnable.
import { installIfNeeded } from "./install-if-needed.js";

installIfNeeded(new URL("../..", import.meta.url));
