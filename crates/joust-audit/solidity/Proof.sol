// SPDX-License-Identifier: MIT
pragma solidity >=0.6.2;

import {Test} from "forge-std/Test.sol";
import {Deployment} from "./Deployment.sol";

/// Inherit from this, attack `deployment`, and end each test with `assertBroken()`.
abstract contract Proof is Test {
    Deployment internal deployment;

    function setUp() public {
        deployment = new Deployment{value: 1000 ether}();
    }

    function assertBroken() internal {
        require(deployment.isBroken(), "the invariant holds");
    }
}
