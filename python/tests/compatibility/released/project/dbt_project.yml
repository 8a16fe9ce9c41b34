name: shop
profile: rca_tests
