"""What a column reaches, from dbt's files alone. It gives up wherever they leave a doubt."""
