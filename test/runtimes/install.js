import "../../infra/node/install.js";
import { installIfNeeded } from "../../infra/node/install-if-needed.js";

installIfNeeded(new URL(".", import.meta.url));
