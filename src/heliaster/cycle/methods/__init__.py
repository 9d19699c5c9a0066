"""The forecasters. A module that names its class `METHOD` is a method of `forecast` and `hindcast`."""
