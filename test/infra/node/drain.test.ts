import { testDraining } from "../../helpers/draining.ts";

testDraining("node");
